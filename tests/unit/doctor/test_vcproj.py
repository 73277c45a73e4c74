import pytest

from tests.projects import doctor, write

PROJECT = """<?xml version="1.0" encoding="Windows-1252"?>
<VisualStudioProject ProjectType="Visual C++" Version="9,00" Name="café">
  <ToolFiles>{tool_file}</ToolFiles>
  <Configurations>
    <Configuration Name="Debug|Win32" InheritedPropertySheets="{sheets}">
      <Tool Name="{rule}" {settings} />
    </Configuration>
    <Configuration Name="Release|Win32"><Tool Name="{rule}" /></Configuration>
  </Configurations>
  <Files><Filter Name="src">
    <File RelativePath=".\\a.cu" />
    <File RelativePath=".\\b.cu">
      <FileConfiguration Name="Debug|Win32"><Tool Name="{rule}" GPUDebugInfo="false" /></FileConfiguration>
    </File>
    <File RelativePath=".\\c.cu"><FileConfiguration Name="Debug|Win32" ExcludedFromBuild="true" /></File>
    <File RelativePath=".\\d.cu">
      <FileConfiguration Name="Debug|Win32">
        <Tool Name="VCCustomBuildTool" CommandLine="&quot;$(CUDA_BIN_PATH)\\nvcc.exe&quot; -g -G0 -c d.cu" />
      </FileConfiguration>
    </File>
  </Filter></Files>
</VisualStudioProject>"""
NVIDIAS = '<DefaultToolFile FileName="NvCudaRuntimeApi.v3.2.rules" />'
OWN_RULES = """<VisualStudioToolFile><Rules>
  <CustomBuildRule Name="Kernels" FileExtensions="*.cu" CommandLine="nvcc -g [GPUDebugInfo] [Inputs]">
    <Properties><BooleanProperty Name="GPUDebugInfo" Switch="-G" DefaultValue="true" /></Properties>
  </CustomBuildRule></Rules></VisualStudioToolFile>"""
SHEET = '<VisualStudioPropertySheet><Tool Name="Cudart Build Rule" GPUDebugInfo="true" /></VisualStudioPropertySheet>'


def examine(folder, *options, tool_file=NVIDIAS, rule="Cudart Build Rule", settings="", sheets=""):
    text = PROJECT.format(tool_file=tool_file, rule=rule, settings=settings, sheets=sheets).encode("cp1252")
    return doctor(write(folder, {"old.vcproj": text, "own.rules": OWN_RULES, "on.vsprops": SHEET}), *options)


@pytest.mark.parametrize(
    ("options", "first"),
    [
        ({}, False),
        ({"settings": 'GPUDebugInfo="true"'}, True),
        ({"sheets": r".\On.vsprops"}, True),
        ({"tool_file": '<ToolFile RelativePath=".\\own.rules" />', "rule": "Kernels"}, True),
    ],
)
def test_rules_sheets_and_a_files_own_tool(tmp_path, options, first):
    assert examine(tmp_path, **options).sources == {"a.cu": first, "b.cu": False, "c.cu": False, "d.cu": True}


def test_extra_options_the_version_and_release(tmp_path):
    answer = examine(tmp_path, settings='ExtraNvccOptions="-G0 -g"')
    assert (answer.json["cuda"], answer.sources["b.cu"]) == ("3.2", True)
    assert set(examine(tmp_path, "--configuration", "Release").sources.values()) == {False}


def test_a_file_that_no_rule_takes(tmp_path):
    answer = examine(tmp_path, tool_file="", rule="VCCLCompilerTool")
    assert "no CUDA build rule applies" in answer.faults["project.not_compiled"]["found"]
