"""Runs the drift matrix: every row on a host of its own, and the repairs on a few hosts with many faults each."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tests.lab import mirror
from tests.playbooks import play
from tests.scenarios.drift_linux import CONDA_ROWS, CONFORMING, DNF_ROWS, PROBES, ROWS
from tests.scenarios.linux import DRIVER_ONLY, provision, run, with_driver
from tests.scenarios.released_waivers import assert_released_waiver_holds

# The stand-in boot ends no process.
BOOT = "for pid in $(pgrep nv-fabricmanage); do kill $pid; done; standin boot"


def in_parallel(function, items):
    with ThreadPoolExecutor(8) as pool:
        return dict(zip(items, pool.map(function, items), strict=True))


def failing(host, probes):
    """Those that fail now, or after a boot."""

    def now():
        return {probe for probe in probes if not host.succeeds(PROBES.get(probe, probe))}

    before = now()
    host.run(BOOT)
    return before | now()


@pytest.fixture(scope="module")
def matrix(shared_lab, request):
    lab = shared_lab
    first = mirror.add_host(lab, "first", gpus=["h100", "h100", "nvswitch"])
    provision(lab, [first], **CONFORMING)
    image = lab.freeze(first)

    asked = {item.callspec.params.get("name") for item in request.session.items if hasattr(item, "callspec")}
    rows = {name: [row] for name, row in ROWS.items() if name in asked} | {"untouched": []}
    drifted = {name for name in rows if name in ROWS and ROWS[name].finding.endswith("drift")}
    groups = {}
    for name in filter(drifted.__contains__, ROWS):
        groups.setdefault(f"group-{ROWS[name].group}", []).append(ROWS[name])
    rows |= groups
    variables = {name: {k: v for row in rows[name] for k, v in row.variables.items()} for name in rows}

    def upset(name):
        host = lab.add(name, image)
        # A copy has the files of the first host, but not its processes. Packages go first, while apt still works.
        scripts = sorted((row.script for row in rows[name]), key=lambda script: "apt-get" not in script)
        host.run(
            "\n".join(["exec >/dev/null 2>&1; nv-fabricmanager", *(f"({script})" for script in scripts)])
        )
        return host

    def play_on(playbook, names):
        return run(
            lab, playbook, [hosts[n] for n in names], fails=None, host_variables=variables, **CONFORMING
        )

    hosts = in_parallel(upset, list(rows))
    before = {name: host.listing() for name, host in hosts.items()}
    # Provision begins with the same judgement, so it serves for the hosts that it must leave alone.
    found = (play_on("audit", drifted) if drifted else {}) | play_on("provision", rows.keys() - drifted)
    untouched = {name for name, host in hosts.items() if host.listing() == before[name]}
    probes = {name: {row.probe for row in rows[name]} or set(PROBES) for name in rows}
    broken = in_parallel(lambda name: failing(hosts[name], probes[name]), list(rows))
    return SimpleNamespace(found=found, untouched=untouched, broken=broken)


def named(findings, unseen=()):
    """The rows are no fleet: that they differ from each other is the point."""
    return [
        f"{id} {finding['status']}"
        for id, finding in findings.items()
        if not id.startswith("fleet.") and not (finding["status"] == "unknown" and id.startswith(unseen))
        if "waiver" not in finding
    ]


@pytest.mark.parametrize("name", ROWS)
def test_the_audit_agrees_with_the_host_and_provision_repairs_drift_alone(matrix, name):
    row, found = ROWS[name], matrix.found[name]
    assert named(found, row.unseen) == [row.finding] * bool(row.finding), found
    assert_released_waiver_holds(name, found)
    assert bool(matrix.broken[name]) == bool(row.finding)
    assert name in matrix.untouched
    if row.finding.endswith("drift"):
        group = f"group-{row.group}"
        left = matrix.found[group]
        assert named(left, row.unseen if row.group == "removed" else ()) == [], left
        assert row.probe not in matrix.broken[group] and group not in matrix.untouched


def test_a_conforming_host_works_has_no_finding_and_is_not_written_to(matrix):
    assert (named(matrix.found["untouched"]), matrix.broken["untouched"]) == ([], set())
    assert "untouched" in matrix.untouched


@pytest.mark.long
def test_the_rows_of_dnf(lab):
    image = with_driver(lab, "580.82.07", "rhel9")
    hosts = {host.name: host for host in lab.add_many(DNF_ROWS, image)}
    for name, row in DNF_ROWS.items():
        hosts[name].run(row.script)
    broken = in_parallel(lambda name: not hosts[name].succeeds(DNF_ROWS[name].probe), list(hosts))
    found = run(lab, "audit", hosts.values(), fails=True, **DRIVER_ONLY)
    left = run(lab, "provision", hosts.values(), fails=True, **DRIVER_ONLY)
    for name, row in DNF_ROWS.items():
        assert named(found[name], row.unseen) == [row.finding] * broken[name] and broken[name] == bool(
            row.finding
        )
        if row.finding.endswith("drift"):
            assert named(left[name]) == [] and hosts[name].succeeds(row.probe)


@pytest.mark.long
def test_the_rows_of_the_conda_folder(tmp_path):
    prefix = tmp_path / "cuda"
    shared = {"cuda_toolkit_prefix": prefix, "verify_proof": "never"}

    def listing():
        return {path: path.lstat().st_mtime_ns for path in prefix.rglob("*")}

    assert play("provision.yml", tmp_path, **shared).rc == 0
    for check, (variables, file) in CONDA_ROWS.items():
        (prefix / file).unlink()
        before = listing()
        assert set(play("audit.yml", tmp_path, **shared, **variables).not_ok()) == {check}
        assert listing() == before
        assert play("provision.yml", tmp_path, **shared, **variables).rc == 0
        assert play("audit.yml", tmp_path, **shared, **variables).not_ok() == {}
