from sales.payments.providers.alipay import Alipay
from sales.payments.providers.base import Provider
from sales.payments.providers.epay import EPay
from sales.payments.providers.wechatpay import WeChatPay

KINDS: dict[str, type[Provider]] = {kind.name: kind for kind in (Alipay, WeChatPay, EPay)}


def enabled() -> dict[str, Provider]:
    """The providers that have credentials, by name."""
    return {name: provider for name, kind in KINDS.items() if (provider := kind.from_environment())}
