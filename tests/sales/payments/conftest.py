import pytest

from tests.sales.payments.shop import (
    fakes,  # noqa: F401
    shop,  # noqa: F401
)


@pytest.fixture(params=["alipay", "wechatpay", "epay"])
def fake(request, fakes):  # noqa: F811
    return fakes[request.param]
