"""What is read from, and written to, the engines' own files."""

import json

import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.containers import containerd, docker
from ansible_collections.debuglab.cuda.plugins.module_utils.containers.engines import UnusableConfig
from hypothesis import given, seed
from hypothesis import strategies as st

_VALUES = st.recursive(
    st.booleans() | st.integers() | st.text(), lambda v: st.dictionaries(st.text(), v), max_leaves=5
)


@seed(15)
@given(st.dictionaries(st.sampled_from(["proxies", "log-opts", "dns"]), _VALUES), st.booleans())
def test_dockers_other_settings_survive_both_ways(settings, has_another_runtime):
    settings |= {"runtimes": {"kata": {"path": "/opt/kata"}}} if has_another_runtime else {}
    added = docker.with_runtime(json.dumps(settings))
    assert json.loads(added)["runtimes"]["nvidia"]["path"] == "/usr/bin/nvidia-container-runtime"
    assert docker.with_runtime(added) == added
    assert json.loads(docker.without_runtime(added) or "{}") == settings


@pytest.mark.parametrize("text", ["", "\r\n", "\ufeff{}", "{}\r\n"])
def test_an_empty_daemon_json_is_one_however_it_was_saved(text):
    assert docker.with_runtime(text) == docker.with_runtime("{}")


@pytest.mark.parametrize("text", ['{"proxies": "s3cret",}', '["s3cret"]', '{"runtimes": ["s3cret"]}'])
def test_a_damaged_daemon_json_is_refused_and_not_quoted(text):
    with pytest.raises(UnusableConfig, match=r"daemon\.json is not") as refusal:
        docker.with_runtime(text)
    assert "s3cret" not in str(refusal.value)


def test_a_runtime_that_has_become_the_default_is_not_taken_away():
    with pytest.raises(UnusableConfig, match="default"):
        docker.without_runtime(docker.with_runtime('{"default-runtime": "nvidia"}'))
    with pytest.raises(UnusableConfig, match="default"):
        containerd.without_runtime('default_runtime_name = "nvidia"\n# BEGIN debuglab\n[a]\n# END debuglab\n')


_CRI = '[plugins."io.containerd.grpc.v1.cri".containerd]\n  default_runtime_name = "runc"\n'


@pytest.mark.parametrize(
    ("text", "dump", "reason"),
    [
        ('disabled_plugins = ["cri"]\n', f'disabled_plugins = ["cri"]\n{_CRI}', "CRI plugin"),
        ("version = 2\n", f"disabled_plugins = ['io.containerd.grpc.v1.cri']\n{_CRI}", "CRI plugin"),
        ("oom_score = 0\n", _CRI, "names no version"),
        ("version = 1\n", _CRI, "version 1"),
    ],
)
def test_a_containerd_that_can_take_no_runtime_is_named(text, dump, reason):
    with pytest.raises(UnusableConfig, match=reason):
        containerd.require_usable(text, containerd.settings_in(dump))


def test_what_was_added_to_a_file_of_ours_keeps_its_version():
    ours = "# BEGIN debuglab\nversion = 2\n[a]\n# END debuglab\n"
    assert containerd.without_runtime(ours) == ""
    assert containerd.without_runtime(f"{ours}[debug]\n") == "version = 2\n[debug]\n"
