import pytest

from tests.backoffice.staff import staff


@pytest.fixture
def root(site):
    return staff()
