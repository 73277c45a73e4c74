"""Break one thing on a conforming Windows stand-in: audit names it alone, and provision repairs it."""

import pytest

from tests.windows_standin.drift import ROWS, variables_of
from tests.windows_standin.fixtures import audit_copies, needs_pwsh, problems

pytestmark = needs_pwsh
GROUPS = {row.group: [check for check in ROWS if ROWS[check].group == row.group] for row in ROWS.values()}


@pytest.fixture(scope="module")
def audited(provisioned, tmp_path_factory):
    return audit_copies(provisioned, tmp_path_factory.mktemp("matrix"), ROWS)


@pytest.mark.parametrize("check", ROWS)
def test_the_audit_names_the_drift_alone(audited, check):
    assert (audited.rc != 0, problems(audited, check)) == (True, {check: "drift"}), audited.not_ok(check)


@pytest.mark.parametrize(
    "checks",
    [
        *(pytest.param(checks, id=group) for group, checks in GROUPS.items()),
        *(pytest.param([check], id=check, marks=pytest.mark.long) for check in ROWS),
    ],
)
def test_provision_repairs_the_drift(conforming_pc, checks):
    for check in checks:
        ROWS[check].damage(conforming_pc.machine)
    before = conforming_pc.machine.listing()

    repair = conforming_pc.provision(**variables_of(checks))
    assert (repair.rc, problems(repair)) == (0, {}), repair.output
    assert conforming_pc.machine.listing() != before

    audit = conforming_pc.audit(**variables_of(checks))
    assert (audit.rc, problems(audit)) == (0, {}), audit.output
