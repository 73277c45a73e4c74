from tests.playbooks import ROOT
from tests.surface import FIXTURES, surface


def test_all_that_the_released_manual_shows_is_still_there():
    """The file was printed from commit e2e356b."""
    released = (FIXTURES / "released-surface.txt").read_text().splitlines()
    assert sorted(set(released) - surface(ROOT)) == []
