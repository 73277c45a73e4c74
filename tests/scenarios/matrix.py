"""Runs a table of drift rows: each on a host of its own, and the repairs on one host for each group."""

from types import SimpleNamespace

from tests.scenarios.linux import run
from tests.scenarios.released_waivers import assert_released_waiver_holds
from tests.scenarios.test_drift_linux import in_parallel, named


def try_rows(lab, image, rows, conforming, works, start="true"):
    """`works(host, probe)` asks the host itself."""
    groups = {}
    for row in rows.values():
        if row.finding.endswith("drift"):
            groups.setdefault(f"group-{row.group}", []).append(row)
    cases = {name: [row] for name, row in rows.items()} | groups
    variables = {
        name: {k: v for row in case for k, v in row.variables.items()} for name, case in cases.items()
    }

    def upset(name):
        host = lab.add(name, image)
        host.run("\n".join([start, *(f"({row.script})" for row in cases[name])]))
        return host

    def play_on(playbook, names):
        some = [hosts[name] for name in names]
        return run(lab, playbook, some, fails=None, host_variables=variables, **conforming)

    hosts = in_parallel(upset, list(cases))
    before = {name: hosts[name].listing() for name in rows}
    found = play_on("audit", rows) | play_on("provision", groups)
    untouched = {name for name in rows if hosts[name].listing() == before[name]}
    working = in_parallel(lambda name: all(works(hosts[name], row.probe) for row in cases[name]), list(cases))
    return SimpleNamespace(rows=rows, hosts=hosts, found=found, untouched=untouched, working=working)


def assert_row(matrix, name):
    row, found = matrix.rows[name], matrix.found[name]
    assert named(found, row.unseen) == [row.finding] * bool(row.finding), found
    assert_released_waiver_holds(name, found)
    assert matrix.working[name] != bool(row.finding)
    assert name in matrix.untouched
    if row.finding.endswith("drift"):
        group = f"group-{row.group}"
        assert named(matrix.found[group]) == [], matrix.found[group]
        assert matrix.working[group]
