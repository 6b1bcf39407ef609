import pytest

from tests.payments.shop import fakes, shop  # noqa: F401


@pytest.fixture(params=["alipay", "wechatpay", "epay"])
def fake(request, fakes):  # noqa: F811
    return fakes[request.param]
