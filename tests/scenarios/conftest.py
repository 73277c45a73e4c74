import pytest

from tests.lab import Lab, unavailable


def _lab():
    if reason := unavailable():
        pytest.skip(reason)
    with Lab.start() as lab:
        yield lab


lab = pytest.fixture(_lab, name="lab")
shared_lab = pytest.fixture(_lab, name="shared_lab", scope="module")


@pytest.hookimpl(tryfirst=True)  # `-m` must see the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if {"lab", "shared_lab"} & set(item.fixturenames):
            item.add_marker(pytest.mark.lab)
