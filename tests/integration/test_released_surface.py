from tests.playbooks import ROOT
from tests.surface import FIXTURES, surface

# Its page says that its options may change in any release.
INTERNAL = ("module package_change option",)


def test_all_that_was_released_is_still_there():
    """The file's lines for 0.1.0 were printed from commit 867cd43. Those of internal modules do not count."""
    released = (FIXTURES / "released-surface.txt").read_text().splitlines()
    released = [line for line in released if not line.startswith(INTERNAL)]
    assert sorted(set(released) - surface(ROOT)) == []
