"""What the repair of a finding does to a host that is in use. A check declares this with `effects`."""

from enum import StrEnum


class Effect(StrEnum):
    # It ends or disturbs GPU jobs. A job loads the toolkit's libraries and tools for as long as it runs.
    DISTURBS_JOBS = "disturbs jobs"
    # It replaces the driver's libraries, so that CUDA fails until the reboot.
    REPLACES_DRIVER = "replaces the driver"
    # Its reboot loads a driver that has not run on this host before.
    BOOTS_NEW_DRIVER = "boots a new driver"
    # It only writes a file that no CUDA program reads.
    ONLY_WRITES_FILES = "only writes files"
    # It usually ends as `pending`. Only forecasts rely on this.
    NEEDS_REBOOT = "needs a reboot"
    # It changes the MIG instances, which a scheduler must know about.
    CHANGES_MIG = "changes MIG"
