"""The drift matrix's rows for debug_access_group. alice is a member, and bob is not."""

from tests.scenarios.drift_linux import Row

CONFORMING = {
    "debuglab_profile": "server",
    "debug_access_group": "gpu profilers",
    **dict.fromkeys(("nvidia_driver_managed", "cuda_toolkit_managed", "gpu_mode_managed"), False),
}
NODE, HELPER = "/dev/nvidia-caps/nvidia-cap4324", "/usr/local/lib/debuglab/setpriv"
CAPABILITY = "/proc/driver/nvidia/capabilities/profiler-device"
_SERVICE = "debuglab-profiling.service"
_OPEN_TO_ALL = "echo options nvidia NVreg_RestrictProfilingToAdminUsers=0 >/etc/modprobe.d/"
# What `setfacl -m g:bob:r` writes: the owner, the owning group, a named group, the mask and the others.
_LET_IN_BOBS_GROUP = f"""python3 -c 'import grp, os, struct
entries = [(1, 4, -1), (4, 4, -1), (8, 4, grp.getgrnam("bob").gr_gid), (16, 4, -1), (32, 0, -1)]
listed = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
os.setxattr("{NODE}", "system.posix_acl_access", listed)'"""


def profiles(user):
    return f"runuser -u {user} -- sh -c 'ncu || with-counters ncu'"


def boot_with(driver):
    old = "/lib/modules/*/video /usr/lib/*/libnvidia-ml.so.* /usr/lib/*/libcuda*.so.*"
    return f"rm -r {old}; standin driver {driver}\n"


_MEMBER, _NO_OTHER, _NO_MEMBER = profiles("alice"), f"! {profiles('bob')}", f"! {profiles('alice')}"
_610 = boot_with("610.57.04")
_COUNTERS, _OTHERS = "access.group_counters", "access.others_refused"
# The conforming host has driver 580. Rows of one group are repaired together, in this order.
ROWS = {
    "driver-upgraded": Row("", f"{_MEMBER}; test ! -e {HELPER}; {_NO_OTHER}", _610),
    "capability-lost": Row(f"{_COUNTERS} drift", _MEMBER, f"chown root {HELPER}"),
    "service-disabled": Row(
        f"{_COUNTERS} drift", _MEMBER, f"{_610}rm /etc/systemd/system/*.wants/{_SERVICE}", group="node"
    ),
    "service-masked": Row(
        f"{_COUNTERS} blocked", _MEMBER, f"{_610}ln -sf /dev/null /etc/systemd/system/{_SERVICE}"
    ),
    "node-given-back": Row(
        f"{_COUNTERS} drift", _MEMBER, f"{_610}echo DeviceFileModify: 1 >>{CAPABILITY}", group="node"
    ),
    "old-driver": Row(f"{_COUNTERS} blocked", _MEMBER, boot_with("535.261.03")),
    "helper-for-all": Row(f"{_OTHERS} drift", _NO_OTHER, f"chmod 755 {HELPER}", group="open"),
    "node-for-all": Row(f"{_OTHERS} drift", _NO_OTHER, f"{_610}chmod 444 {NODE}", group="open-node"),
    "profiler-node-open-to-second-group": Row(f"{_OTHERS} blocked", _NO_OTHER, f"{_610}{_LET_IN_BOBS_GROUP}"),
    "opened-by-the-site": Row(f"{_OTHERS} blocked", _NO_OTHER, f"{_OPEN_TO_ALL}site.conf"),
    "group-deleted": Row("access.group blocked", _MEMBER, "groupdel 'gpu profilers'"),
    "group-unwanted": Row(
        "access.restored drift", _NO_MEMBER, _610, {"debug_access_state": "absent"}, group="absent"
    ),
}
