import pytest

from tests.upstreams.metered import Metered
from tests.upstreams.vendor import Vendor


@pytest.fixture
def meter(site):
    """Alice has 10 yuan and a key, and a channel serves every model from a local vendor."""
    with Vendor() as vendor:
        metered = Metered(site, vendor)
        yield metered
        metered.wait_for_holds_to_end()
