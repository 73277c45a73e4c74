from ansible_collections.debuglab.cuda.plugins.plugin_utils.report.plan import plan_blocks


def planned(batch, **keys):
    plan = {"roles": ["nvidia_driver"], "reboot": True, "deferred": None, "can_restore": True}
    return {"plan": plan | {"batch": batch} | keys}


def test_a_refused_host_is_promised_no_change_and_ends_the_batches():
    hosts = {"a": planned(1), "b": planned(2, refused=True), "c": planned(2), "d": planned(3)}
    changes, __, batches = plan_blocks(hosts)
    assert [line.strip() for line in changes if "host" in line] == [
        "3 hosts, with a reboot, can be restored: a, c, d",
        "1 host, refused: b",
    ]
    assert batches == ["Batches", "  1. a", "  2. b, c", "  No further batch would begin. Refused: b"]
