import pytest
import yaml
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.errors import UserError
from ansible_collections.debuglab.cuda.plugins.plugin_utils.core.specs import role_spec
from ansible_collections.debuglab.cuda.plugins.plugin_utils.run.variables import resolve
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.registry import BY_ROLE, ROLES, judge
from ansible_collections.debuglab.cuda.plugins.plugin_utils.subjects.scope import for_host, is_skipped

from tests.hosts import host, not_ok, smi, system
from tests.linux_hosts import server

SERVER = {"debuglab_profile": "server"}
NO_GPU = {"pci": [], "nvidia_smi": smi(path=None, rc=None, output=""), "files": {}}
GROUP_FILE = "/etc/debuglab/profiling.json"
GRANTED = {"files": {GROUP_FILE: {"text": '{"format": 1, "group": "profilers", "gid": 2000}'}}}
DRIVER_INSTALLED = {"files": {"/var/lib/debuglab/packages.json": {"text": '{"format": 1, "packages": {}}'}}}


def decided(surveyed, **variables):
    return for_host(resolve(variables, variables.get, False), surveyed)


def a_value_for(option):
    samples = {"bool": not option.get("default"), "int": 7, "float": 300.0, "dict": {"a": "b"}, "raw": False}
    if option["type"] == "list":
        return None if "options" in option else [a_value_for(option | {"type": option["elements"]})]
    return option["choices"][0] if "choices" in option else samples.get(option["type"], "13")


LINUX_VARIABLES = [
    (role, name, value)
    for role in ROLES
    if "linux" in BY_ROLE[role].systems
    for name, option in role_spec(role)["options"].items()
    if not name.endswith("_managed") and name not in BY_ROLE[role].only_on.get("windows", ())
    if (value := a_value_for(option)) is not None
]


@pytest.mark.parametrize("profile", [None, "local", "server", "debug_host"])
@pytest.mark.parametrize("probes", [{}, NO_GPU])
def test_every_variable_is_applied_or_refused(profile, probes):
    surveyed = host(**probes)
    for role, name, value in LINUX_VARIABLES:
        wanted = decided(surveyed, **{name: value}, **({"debuglab_profile": profile} if profile else {}))
        is_checked = name == "nvidia_driver_version"
        asks_for_nothing = BY_ROLE[role].strict_values.get(name, ...) == value
        if not (wanted.manages(role) or is_checked or asks_for_nothing):
            assert name in not_ok(wanted, surveyed)["inventory.applied"].found


@pytest.mark.parametrize(
    ("variables", "narrower"),
    [
        ({"debug_access_counters": True}, "debug_access_group: GROUP"),
        ({"debug_access_attach": True}, "starting the program in cuda-gdb"),
        ({"debug_access_perf_events": "system"}, "debug_access_counters: false"),
        ({"debug_firewall_clients": ["192.0.2.7"]}, "through SSH"),
    ],
)
def test_a_variable_that_would_loosen_a_server_is_refused_with_the_narrowest_way(variables, narrower):
    wanted = decided(host(), **SERVER, **variables)
    assert judge(wanted, host(), ROLES).refused
    assert narrower in not_ok(wanted, host())["inventory.applied"].remedy


def test_the_refusals_advice_gives_what_was_asked_and_nothing_more():
    asked = SERVER | {"debug_access_counters": True}
    remedy = not_ok(decided(host(), **asked), host())["inventory.applied"].remedy
    advice = yaml.safe_load("{" + remedy.partition("also set ")[2].partition(". ")[0] + "}")
    wanted = decided(host(), **asked, **advice)
    assert wanted.wants("debug_access") and wanted["debug_access_counters"]
    assert not wanted["debug_access_attach"] and wanted["debug_access_perf_events"] == "off"


def test_a_role_that_a_variable_brings_in_does_only_what_is_asked():
    wanted = decided(host(), **SERVER, nsight_tools=["ncu"], debug_access_users=["alice"])
    assert wanted.wants("nsight") and wanted.wants("debug_access")
    assert all(wanted[name] == value for name, value in BY_ROLE["debug_access"].strict_values.items())


def test_a_variable_for_windows_asks_nothing_of_a_linux_server():
    wanted = decided(host(), **SERVER, tdr_enabled=False, nsight_vse_version="2025.2")
    assert not wanted.manages("nsight") and "inventory.applied" not in not_ok(wanted, host())


def test_a_role_that_is_turned_off_stays_off():
    wanted = decided(host(), **SERVER, nsight_managed=False, nsight_tools=["ncu"])
    assert not wanted.manages("nsight") and "inventory.applied" not in not_ok(wanted, host())


@pytest.mark.parametrize("more", [{}, {"debuglab_state": "absent"}, {"debug_access_state": "absent"}])
def test_a_grant_that_nobody_asks_for_is_undone(more):
    assert decided(host(**GRANTED), **SERVER, **more).removes("debug_access")


def test_absent_undoes_roles_outside_the_profile():
    wanted = decided(host(**DRIVER_INSTALLED), **SERVER, debuglab_state="absent")
    assert all(map(wanted.removes, ROLES))


@pytest.mark.parametrize(
    ("variables", "probes"), [(SERVER | {"debug_access_managed": False}, {}), ({}, NO_GPU)]
)
def test_a_grant_that_may_not_be_undone_is_reported(variables, probes):
    surveyed = host(**probes | GRANTED)
    wanted = decided(surveyed, **variables)
    assert not wanted.manages("debug_access") and GROUP_FILE in not_ok(wanted, surveyed)["host.grants"].found


def test_a_guest_on_an_administered_host_undoes_nothing_of_the_administrators():
    wanted = decided(host(**GRANTED), debuglab_profile="local", debuglab_state="absent")
    assert [role for role in ROLES if wanted.manages(role)] == ["cuda_toolkit", "nsight"]


def test_a_variable_that_the_gpu_operator_overrules_is_not_passed_as_ok():
    node = host(system=system(has_gpu_operator=True, has_operators_driver=True))
    assert not_ok(decided(node, **SERVER, gpu_mode_ecc=True), node)["inventory.applied"].status == "unknown"


@pytest.mark.parametrize("empty", ["", " ", None])
def test_an_empty_profile_is_refused(empty):
    with pytest.raises(UserError, match="debuglab_profile is empty"):
        decided(host(), debuglab_profile=empty)


@pytest.mark.parametrize(
    ("variables", "probes", "skipped"),
    [
        ({}, {}, True),
        ({"debuglab_state": "absent"}, {}, True),
        ({"debuglab_reboot": "never", "tdr_delay": 30}, {}, True),
        (SERVER | {f"{role}_managed": False for role in ROLES}, {}, True),
        (SERVER, {}, False),
        ({"cuda_toolkit_version": "13.0"}, {}, False),
        ({"debug_access_attach": True}, {}, False),
        ({"verify_gpu_count": 8}, {}, False),
        ({}, {"pci": {"error": "Permission denied"}}, False),
        ({}, {"nvidia_smi": smi(rc=6, output="No devices were found")}, False),
        ({}, DRIVER_INSTALLED, False),
    ],
)
def test_a_host_is_skipped_only_if_it_is_seen_to_have_no_gpu_and_nothing_is_asked(variables, probes, skipped):
    surveyed = host(**NO_GPU | probes)
    assert is_skipped(decided(surveyed, **variables), surveyed) == skipped


def test_a_login_node_needs_no_gpu_but_a_host_with_a_driver_does():
    login = SERVER | {"nvidia_driver_managed": False, "gpu_mode_managed": False}
    bare, lost = host(**NO_GPU), host(**NO_GPU | {"nvidia_smi": smi(rc=6, output="No devices were found")})
    assert "gpu.present" not in not_ok(decided(bare, **login), bare)
    assert not_ok(decided(lost), lost)["gpu.present"].status == "blocked"


def test_an_unknown_variable_with_a_roles_prefix_gets_a_warning():
    names = {"nvidia_driver_min_version": "580", "visual_studio_code_theme": "x", "nginx_port": 80}
    assert [text.split()[0] for text in decided(host(), **names).unknown] == list(names)[:2]
    assert len(decided(host(), **names, debuglab_foreign_variables=["visual_studio_code_*"]).unknown) == 1


def called(role, is_controller=False, **variables):
    return for_host(resolve(variables, variables.get, is_controller, managing=role), host())


@pytest.mark.parametrize(
    "option", ["NVreg_RestrictProfilingToAdminUsers=0", "NVreg_RegistryDwords=RmProfilingAdminOnly=0x0"]
)
def test_a_module_option_that_opens_the_counters_is_refused_on_a_server(option):
    asked = SERVER | {"nvidia_driver_module_options": [option]}
    assert "debug_access_group" in not_ok(decided(host(), **asked), host())["access.module_option"].remedy
    assert "access.module_option" not in not_ok(decided(host(), **asked, debug_access_managed=True), host())


def test_calling_a_role_by_name_loosens_no_server():
    wanted = called("debug_access", **SERVER, debug_access_attach=True)
    assert not wanted.manages("debug_access") and judge(wanted, host(), ["debug_access"]).refused
    assert not called("debug_access", **SERVER, debug_access_users=["alice"])["debug_access_attach"]
    assert called("debug_access", **SERVER, debug_access_managed=True)["debug_access_attach"]
    with pytest.raises(UserError, match="set debug_access_managed: true"):
        called("debug_access", **SERVER)


def test_a_role_that_is_called_by_name_is_not_refused_for_the_variables_of_the_next_role():
    wanted = called("nvidia_driver", is_controller=True, gpu_mode_ecc=True, debug_access_attach=True)
    assert wanted.wants("nvidia_driver") and "inventory.applied" not in not_ok(wanted, host())


@pytest.mark.parametrize(
    "variables",
    [{"gpu_mode_ecc": True}, {"nvidia_driver_version": "580"}],
)
def test_a_variable_that_needs_a_gpu_changes_no_host_without_one(variables):
    bare = server(**NO_GPU)
    assert "gpu.needed" in not_ok(decided(bare, **variables), bare, ROLES)
    assert not judge(decided(bare, **variables), bare, ROLES).repairs
    assert "gpu.needed" not in not_ok(decided(bare, **SERVER, **variables), bare, ROLES)


@pytest.mark.parametrize(("snapshot_format", "is_refused"), [(1, False), (2, True)])
def test_an_old_snapshot_may_describe_a_role_that_it_does_not_manage(snapshot_format, is_refused):
    wanted = decided(
        host(), debuglab_profile="local", gpu_mode_ecc=True, debuglab_snapshot_format=snapshot_format
    )
    assert not wanted.manages("gpu_mode") and ("inventory.applied" in not_ok(wanted, host())) == is_refused


@pytest.mark.parametrize(
    ("variables", "needed"),
    [
        ({"cuda_toolkit_prefix": "/data/cuda"}, {"cuda_toolkit_source": "conda"}),
        ({"cuda_toolkit_path": "/opt/nowhere"}, {"cuda_toolkit_source": "existing"}),
        (
            {"cuda_toolkit_source": "existing", "cuda_toolkit_extra_versions": ["12.8"]},
            {"cuda_toolkit_source": "packages"},
        ),
        (
            {"cuda_toolkit_source": "existing", "cuda_toolkit_libraries": True},
            {"cuda_toolkit_source": "conda"},
        ),
    ],
)
def test_a_variable_that_has_no_effect_with_the_source_is_refused(variables, needed):
    surveyed, name = server(), list(variables)[-1]
    wanted = decided(surveyed, **SERVER, **variables)
    finding = not_ok(wanted, surveyed)["inventory.applied"]
    assert name in finding.found and needed["cuda_toolkit_source"] in finding.remedy
    assert judge(wanted, surveyed, ROLES).refused
    for more in (needed, {"cuda_toolkit_managed": False}, {"debuglab_snapshot_format": 1}):
        assert "inventory.applied" not in not_ok(decided(surveyed, **SERVER, **variables | more), surveyed)


@pytest.mark.parametrize(
    "variables",
    [
        {"cuda_toolkit_channel": "mirror"},
        {"cuda_toolkit_prefix": "/data/cuda", "nsight_source": "conda"},
        {
            "cuda_toolkit_source": "existing",
            "cuda_toolkit_extra_versions": ["12.8"],
            "nsight_source": "packages",
        },
    ],
)
def test_a_download_location_or_a_variable_that_nsight_uses_is_not_refused(variables):
    assert "inventory.applied" not in not_ok(decided(server(), **variables), server())


@pytest.mark.parametrize(
    ("option", "is_reported"), [("NVreg_RestrictProfilingToAdminUsers=0", True), ("NVreg_EnableMSI=0", False)]
)
def test_counters_that_our_module_option_opened_stay_under_the_audit(option, is_reported):
    surveyed = server(files={"/etc/modprobe.d/debuglab-nvidia.conf": {"text": f"options nvidia {option}\n"}})
    found = not_ok(decided(surveyed, **SERVER, nvidia_driver_managed=False), surveyed)
    assert ("host.grants" in found) == is_reported
    assert not any("nvidia_driver_state" in finding.remedy for finding in found.values())
    assert decided(surveyed, **SERVER).wants("nvidia_driver")
