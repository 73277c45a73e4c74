"""A CDI spec, from its file on a host to what the checks read."""

import json
import os

import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.module_utils.containers import cdi
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.containers import with_parsed_specs

SPEC = """---
# Written by Joe, whose password is hunter2.
cdiVersion: 0.5.0
kind: nvidia.com/gpu
annotations: {site/token: "a \\"hunter2\\"\\n"}
devices:
  - name: "0:1"
    containerEdits:
      deviceNodes:
        - path: /dev/null
          major: 511
  - name: all
    containerEdits:
      deviceNodes: [{path: /dev/null, major: 511}]
containerEdits:
  env:
    - LICENSE=hunter2
    - 'OTHER=x hunter2: y'
  deviceNodes:
    - path: /dev/nvidiactl
      hostPath: /dev/zero
    - path: /dev/nvidiactl
  hooks:
    - hookName: createContainer
      path: /gone/hook
      args: [hook, --key, hunter2]
  mounts:
    - hostPath: /gone/libcuda.so.580.82.07
      containerPath: /other/libcuda.so.1
      options:
        - rbind
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(cdi, "_FOLDERS", [tmp_path])

    def parsed(text, suffix=".yaml"):
        (tmp_path / f"nvidia{suffix}").write_text(text)
        sent = cdi.specs()
        assert "hunter2" not in json.dumps(sent)
        return with_parsed_specs({"specs": sent})["specs"][0]

    return parsed


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        (SPEC, ".yaml"),
        (SPEC.replace("\n", "\r\n"), ".yaml"),
        (json.dumps(yaml.safe_load(SPEC)), ".json"),
        (json.dumps(yaml.safe_load(SPEC), indent="\t"), ".json"),
    ],
)
def test_a_spec_is_read_alike_in_each_form_and_its_other_values_stay_on_the_host(read, text, suffix):
    spec = read(text, suffix)
    assert (spec["version"], spec["names"], spec["driver"]) == ("0.5.0", ["0:1", "all"], "580.82.07")
    assert {"/gone/libcuda.so.580.82.07", "/gone/hook"} <= set(spec["missing"])
    assert spec["renumbered"] == ["/dev/null"]
    major = os.major(os.stat("/dev/null").st_rdev)  # noqa: PTH116
    assert read(text.replace("511", str(major)), suffix)["renumbered"] == []


def test_a_spec_that_is_cut_short_anywhere_before_its_last_option_is_damaged(read):
    whole = [length for length in range(SPEC.rindex("- rbind")) if "damage" not in read(SPEC[:length])]
    assert whole == []


def test_a_tab_is_damage_and_its_line_is_named(read):
    assert read(SPEC.replace("  mounts:", "\tmounts:"))["damage"] == "it is not valid YAML at line 27"
