import pytest
from ansible_collections.debuglab.cuda.plugins.module_utils.containers import docker
from ansible_collections.debuglab.cuda.plugins.module_utils.process import Outcome


@pytest.mark.parametrize(
    ("rc", "containers", "is_harmless"),
    [
        (0, [], True),
        (0, ["false no", "false unless-stopped"], True),
        (0, ["false no", "true no"], False),
        (0, ["false always"], False),
        (1, [], False),
    ],
)
def test_docker_is_restarted_only_if_no_container_ends_or_starts(monkeypatch, rc, containers, is_harmless):
    def run(argv, timeout):
        return Outcome(rc, "\n".join(containers if "inspect" in argv else ["0123abcd"] * len(containers)))

    monkeypatch.setattr(docker.process, "run", run)
    assert docker.restart_is_harmless() == is_harmless
