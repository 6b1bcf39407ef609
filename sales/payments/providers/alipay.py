"""Alipay's website payment (电脑网站支付), signed with RSA2."""

from base64 import b64decode
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from sales.payments import amounts
from sales.payments.models import Order, Via
from sales.payments.providers.base import BEIJING, SUBJECT, TIMEOUT_SECONDS, Payment, Provider, ProviderError

PAID = ("TRADE_SUCCESS", "TRADE_FINISHED")


class Alipay(Provider):
    name = Via.ALIPAY.value
    required = ("APP_ID", "SELLER_ID", "PRIVATE_KEY", "PUBLIC_KEY")
    defaults = {"GATEWAY": "https://openapi.alipay.com/gateway.do"}
    library = ("alipay", "python-alipay-sdk")
    methods = ["alipay"]

    def __init__(self, values: Mapping[str, str]) -> None:
        from alipay import AliPay, AliPayConfig

        ours, theirs = self._key(values, "PRIVATE_KEY"), self._key(values, "PUBLIC_KEY")
        if not ours.has_private():
            raise self.wrong("PRIVATE_KEY", "holds a public key. It must be the application's private key (应用私钥)")
        if ours.n == theirs.n:
            raise self.wrong("PUBLIC_KEY", "holds the application's own key. It must be Alipay's (支付宝公钥)")
        self.merchant = _merchant(values["APP_ID"], values["SELLER_ID"])
        self.gateway = self.address(values, "GATEWAY")
        self.client = AliPay(
            values["APP_ID"],
            app_private_key_string=ours.export_key(),
            alipay_public_key_string=theirs.export_key(),
            config=AliPayConfig(TIMEOUT_SECONDS),
        )
        self.client._gateway = self.gateway  # the library has no parameter for it

    def _key(self, values: Mapping[str, str], key: str) -> Any:
        from Cryptodome.PublicKey import RSA

        with self.reading(key, "must be an RSA key, as PEM or as the bare base64 that Alipay's key tool gives"):
            return RSA.import_key(values[key] if values[key].startswith("-----") else b64decode(values[key]))

    def checkout(self, order: Order, return_url: str) -> str:
        terms = {
            "out_trade_no": order.number,
            "total_amount": amounts.to_text(order.amount_micro),
            "subject": SUBJECT,
            "product_code": "FAST_INSTANT_TRADE_PAY",
            "time_expire": _beijing(order.expires_at),
        }
        query = self.client.client_api(
            "alipay.trade.page.pay",
            terms,
            notify_url=self.callback_url,
            return_url=return_url,
            timestamp=_beijing(timezone.now()),
        )
        return f"{self.gateway}?{query}"

    def read_callback(self, request: HttpRequest) -> Payment | None:
        fields = request.POST.dict()
        signature = fields.pop("sign", "")
        if not self.client.verify(fields, signature):
            raise ProviderError("The signature is wrong.")
        return _payment(fields, _merchant(fields["app_id"], fields["seller_id"]))

    def query(self, order: Order) -> Payment | None:
        terms = {"out_trade_no": order.number}
        trade = self.client.server_api("alipay.trade.query", terms, timestamp=_beijing(timezone.now()))
        if trade.get("sub_code") == "ACQ.TRADE_NOT_EXIST":  # until the payer signs in or scans
            return None
        if trade["code"] != "10000":
            raise ProviderError(f"Alipay answered {trade.get('sub_code')}: {trade.get('sub_msg')}")
        return _payment(trade, self.merchant)


def _payment(trade: Mapping[str, Any], merchant: str) -> Payment | None:
    if trade.get("trade_status") not in PAID:
        return None
    return Payment(trade["out_trade_no"], merchant, amounts.from_text(trade["total_amount"]), trade["trade_no"])


def _merchant(app_id: str, seller_id: str) -> str:
    return f"{seller_id}/{app_id}"


def _beijing(moment: datetime) -> str:
    return f"{moment.astimezone(BEIJING):%Y-%m-%d %H:%M:%S}"
