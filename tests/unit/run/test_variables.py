import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.version import Version
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import all_options
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.hosts import desired, host, not_ok


@pytest.mark.parametrize(
    ("name", "typed", "meant"),
    [
        ("cuda_toolkit_version", 12.4, "12.4"),
        ("cuda_toolkit_version", 13.0, "13.0"),
        ("cuda_toolkit_version", 12, "12"),
        ("cuda_toolkit_version", "12.10", "12.10"),
        ("cuda_toolkit_version", " v12.9\r", "12.9"),
        ("cuda_toolkit_version", "", None),
        ("nvidia_driver_version", 580, "580"),
        ("nvidia_driver_version", "R580", "580"),
        ("nvidia_driver_version", 551.61, "551.61"),
        ("cuda_toolkit_source", "Conda", "conda"),
        ("nsight_tools", "NCU, cuda-gdb", ["ncu", "cuda-gdb"]),
        ("nsight_managed", "no", False),
        ("nvidia_driver_version", 576.28, "576.28"),
        ("nvidia_driver_version", 550.127, "550.127"),
        ("nvidia_driver_version", "550.120", "550.120"),
        ("cuda_toolkit_extra_versions", "11,12", ["11", "12"]),
        ("cuda_toolkit_extra_versions", "12.8, 11.8", ["12.8", "11.8"]),
        ("debuglab_lock", False, None),
        ("debuglab_lock", "False", None),
        ("debuglab_bundle", "no", None),
        ("debuglab_proxy", "none", None),
        ("debuglab_share_password", "no", "no"),
        ("verify_gpus", 0, ["0"]),
        ("verify_command_timeout", "5", 5),
    ],
)
def test_values_as_people_type_them(name, typed, meant):
    assert desired(**{name: typed})[name] == meant


@pytest.mark.parametrize(
    ("name", "typed", "said"),
    [
        ("cuda_toolkit_version", 12.10, 'Put it in quotes: "12.1" or "12.10"'),
        ("nvidia_driver_version", 536.40, '"536.4" or "536.40"'),
        ("nvidia_driver_version", 550.120, '"550.12" or "550.120"'),
        ("nvidia_driver_version", 550.100, '"550.100"'),
        ("cuda_toolkit_version", "12,4", 'must be a version such as "12.4"'),
        ("cuda_toolkit_extra_versions", "12,8", 'Write "12.8"'),
        ("cuda_toolkit_extra_versions", [11.8, 13, 0], 'Write "13.0"'),
        ("gpu_mode_gpus", [{"gpus": [yaml.safe_load("53:00.0")], "ecc": True}], "Put it in quotes"),
        ("debuglab_lock", True, "takes text"),
        ("debuglab_report_dir", False, "takes text"),
        ("debug_access_users", ["alice", False], "Put it in quotes"),
        ("verify_gpu_count", True, "must be a whole number"),
        ("verify_gpu_count", -1, "must be from 0"),
        ("verify_xid_hours", "1,5", "a number such as 1.5"),
        ("verify_proof_timeout", "nan", "must be a number"),
        (
            "debuglab_waivers",
            [{"check": "gpu.ecc", "gpu": None, "reason": "x", "until": "2030-01-01"}],
            "empty",
        ),
        ("nvidia_driver_ver", "580", "did you mean nvidia_driver_version?"),
        ("nvidia_version_driver", "580", "did you mean nvidia_driver_version?"),
        ("debug_firewall_client", "a", "did you mean debug_firewall_clients?"),
        ("debuglab_skip_reboot", True, "did you mean debuglab_reboot?"),
        ("cuda_toolkit_version", ["12.4"], "takes one value"),
        ("cuda_toolkit_verison", "12.4", "did you mean cuda_toolkit_version?"),
        ("cuda_tookit_version", "12.4", "did you mean cuda_toolkit_version?"),
        ("CUDA_TOOLKIT_VERSION", "12.4", "did you mean cuda_toolkit_version?"),
        ("verify_prof", "required", "did you mean verify_proof?"),
        ("debuglab_profile", "lab", "it takes local, debug_host, server"),
        ("verify_proof_timeout", "soon", "verify_proof_timeout"),
        ("verify_command_timeout", -1, "verify_command_timeout must be more than 0"),
        ("debuglab_waivers", [{"check": "gpu.presnt", "reason": "x", "until": "2030-01-01"}], "gpu.present?"),
        ("debuglab_waivers", [{"check": "gpu.present", "reason": "x", "until": "01/02/2030"}], "YYYY-MM-DD"),
        ("debuglab_waivers", [{"check": "gpu.present", "until": "2030-01-01"}], "reason"),
        (
            "debuglab_waivers",
            [{"check": "gpu.present", "reason": "x", "untill": "2030-01-01"}],
            "mean until?",
        ),
    ],
)
def test_what_could_be_misread_is_refused(name, typed, said):
    with pytest.raises(UserError) as refusal:
        desired(**{name: typed})
    assert said in str(refusal.value)


def test_other_peoples_variables_are_left_alone_and_never_evaluated():
    def value_of(name):
        assert name == "debuglab_foreign_variables"
        return ["nvidia_driver_skip_reboot"]

    names = ["verify_ssl", "cuda_version", "nvidia_driver_skip_reboot", "debuglab_foreign_variables"]
    assert resolve(names, value_of, False)["debuglab_profile"] == "debug_host"


@pytest.mark.parametrize(
    "name",
    [
        "visual_studio_code_version",
        "visual_studio_code_extensions",
        "nvidia_driver_module_file",
        "nvidia_driver_add_repos",
        "nvidia_driver_url",
        "cuda_toolkit_url",
        "nsight_systems_version",
        "verify_certs",
        "nvidia_driver",
    ],
)
def test_another_roles_variable_may_begin_as_ours_do(name):
    assert desired(**{name: "x"}).unread == ()


def test_a_variable_of_nvidias_role_names_ours_and_holds_a_change_but_no_audit():
    theirs = {"debuglab_profile": "server", "nvidia_driver_branch": "550", "nvidia_driver_skip_reboot": True}
    theirs |= {"gpu_mode_compute_mode": "exclusive_process"}

    def said(changing, **more):
        findings = not_ok(desired(**theirs, **more), host(), changing)
        return findings["inventory.other_role"].found if "inventory.other_role" in findings else ""

    assert "set nvidia_driver_version instead" in said(["gpu_mode"])
    assert "set debuglab_reboot instead" in said(["gpu_mode"])
    assert not_ok(desired(**theirs), host(), ["gpu_mode"])["inventory.other_role"].faults[0] == (
        "nvidia_driver_branch is a variable of NVIDIA's role, which debuglab does not read; "
        "ours is nvidia_driver_version"
    )
    assert not said([])
    assert not said(["gpu_mode"], nvidia_driver_version="580", debuglab_reboot="never")


SCALARS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text("01,.-: aé\n", max_size=6))
KEYS = st.sampled_from(["check", "gpu", "gpus", "until", "reason", "found", "x"])


@settings(max_examples=300, derandomize=True)
@given(
    st.sampled_from(sorted(all_options())),
    st.recursive(
        SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=6
    ),
)
def test_any_value_is_read_or_refused_by_name(name, value):
    try:
        desired(**{name: value})
    except UserError as error:
        assert name in str(error) or isinstance(value, list | dict)


def test_reading_variables_leaves_the_specs_defaults_alone():
    desired(nsight_monitor_profiles=[{"format": 1, "nsight_version": "2025.3"}])
    assert all_options()["nsight_monitor_profiles"]["options"]["options"]["default"] == {}


def test_the_controller_itself_is_local_unless_told_otherwise():
    wanted = resolve([], None, True)
    assert wanted["cuda_toolkit_source"] == "conda"
    assert wanted.manages("nsight") and not wanted.manages("nvidia_driver")


def test_a_role_can_depart_from_the_profile_and_the_common_state():
    wanted = desired(
        debuglab_profile="server", nsight_managed=True, debuglab_state="absent", nsight_state="present"
    )
    assert wanted.wants("nsight") and wanted.manages("gpu_mode") and not wanted.wants("gpu_mode")


@given(*[st.lists(st.integers(0, 999), min_size=1, max_size=4)] * 2)
def test_versions_compare_as_numbers(left, right):
    a, b = (Version.parse(".".join(f"{part:02}" for part in parts)) for parts in (left, right))
    assert (a < b, a == b, a.matches(b)) == (left < right, left == right, left[: len(right)] == right)
