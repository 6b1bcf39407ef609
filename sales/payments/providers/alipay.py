"""Alipay's website payment for computers (电脑网站支付) and phones (手机网站支付), signed with RSA2."""

import re
from base64 import b64decode
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from sales.payments import amounts
from sales.payments.devices import Device
from sales.payments.models import Order, Via
from sales.payments.providers.base import (
    BEIJING,
    SUBJECT,
    TIMEOUT_SECONDS,
    Checkout,
    Payment,
    Provider,
    ProviderError,
    Refund,
)

PAID, CLOSED = ("TRADE_SUCCESS", "TRADE_FINISHED"), "TRADE_CLOSED"
CERTIFICATES = ("APP_CERT", "PUBLIC_CERT", "ROOT_CERT")


class Alipay(Provider):
    name = Via.ALIPAY.value
    required = ("APP_ID", "SELLER_ID", "PRIVATE_KEY", "PUBLIC_KEY", *CERTIFICATES)
    defaults = {"GATEWAY": "https://openapi.alipay.com/gateway.do", "MOBILE": "true"}
    library = ("alipay", "python-alipay-sdk")
    methods = ["alipay"]

    @classmethod
    def needed(cls, values: Mapping[str, str]) -> tuple[str, ...]:
        """An application is in either public key mode or certificate mode."""
        unused = ("PUBLIC_KEY",) if any(values[key] for key in CERTIFICATES) else CERTIFICATES
        return tuple(key for key in cls.required if key not in unused)

    def __init__(self, values: Mapping[str, str]) -> None:
        from alipay import AliPay, AliPayConfig

        ours = self._key(values, "PRIVATE_KEY")
        if not ours.has_private():
            raise self.wrong("PRIVATE_KEY", "holds a public key. It must be the application's private key (应用私钥)")
        their_setting = "PUBLIC_CERT" if values["PUBLIC_CERT"] else "PUBLIC_KEY"
        theirs = self._key(values, their_setting)
        if ours.n == theirs.n:
            raise self.wrong(their_setting, "holds the application's own key. It must be Alipay's (支付宝公钥)")
        if values["APP_CERT"] and self._key(values, "APP_CERT").n != ours.n:
            raise self.wrong("APP_CERT", f"must be the certificate of the key in {self.variable('PRIVATE_KEY')}")
        self.merchant = _merchant(values["APP_ID"], values["SELLER_ID"])
        self.gateway = self.address(values, "GATEWAY")
        self.serves_phones = self.flag(values, "MOBILE")
        self.serials = self._serials(values) if values["APP_CERT"] else {}
        self.client = AliPay(
            values["APP_ID"],
            app_private_key_string=ours.export_key(),
            alipay_public_key_string=theirs.export_key(),
            config=AliPayConfig(TIMEOUT_SECONDS),
        )
        self.client._gateway = self.gateway  # the library has no parameter for it

    def _serials(self, values: Mapping[str, str]) -> dict[str, str]:
        """All that certificate mode adds to a request. The library's client for that mode takes no timeout."""
        from alipay import DCAliPay

        with self.reading("APP_CERT", "must be the text of the application's certificate (应用公钥证书)"):
            app = DCAliPay.get_cert_sn(values["APP_CERT"])
        with self.reading("ROOT_CERT", "must be the text of alipayRootCert.crt (支付宝根证书)"):
            roots = DCAliPay.get_root_cert_sn("\n\n".join(_pem_blocks(values["ROOT_CERT"])))
            if not roots:
                raise ValueError
        return {"app_cert_sn": app, "alipay_root_cert_sn": roots}

    def _key(self, values: Mapping[str, str], key: str) -> Any:
        from Cryptodome.PublicKey import RSA

        if key in CERTIFICATES:
            with self.reading(key, "must be the text of an RSA certificate, as Alipay gives it"):
                return RSA.import_key(_pem_blocks(values[key])[0])  # those of its issuers may follow
        with self.reading(key, "must be an RSA key, as PEM or as the bare base64 that Alipay's key tool gives"):
            return RSA.import_key(values[key] if values[key].startswith("-----") else b64decode(values[key]))

    def checkout(self, order: Order, return_url: str, device: Device) -> Checkout:
        terms = {
            "out_trade_no": order.number,
            "total_amount": amounts.to_text(order.amount_micro),
            "subject": SUBJECT,
            "product_code": "FAST_INSTANT_TRADE_PAY",
            "time_expire": _beijing(order.expires_at),
        }
        method = "alipay.trade.page.pay"
        if device.is_phone and self.serves_phones:
            method = "alipay.trade.wap.pay"
            terms |= {"product_code": "QUICK_WAP_WAY", "quit_url": return_url}
        query = self.client.client_api(
            method,
            terms,
            notify_url=self.callback_url,
            return_url=return_url,
            **self._common_fields(),
        )
        return Checkout(f"{self.gateway}?{query}")

    def read_callback(self, request: HttpRequest) -> Payment | None:
        fields = request.POST.dict()
        signature = fields.pop("sign", "")
        if not self.client.verify(fields, signature):
            raise ProviderError("The signature is wrong.")
        return _payment(fields, _merchant(fields["app_id"], fields["seller_id"]))

    def query(self, order: Order, trade_number: str) -> Payment | None:
        terms = {"out_trade_no": order.number}
        trade = self.client.server_api("alipay.trade.query", terms, **self._common_fields())
        if trade.get("sub_code") == "ACQ.TRADE_NOT_EXIST":  # until the payer signs in or scans
            return None
        if trade["code"] != "10000":
            raise ProviderError(f"Alipay answered {trade.get('sub_code')}: {trade.get('sub_msg')}")
        return _payment(trade, self.merchant)

    def _common_fields(self) -> dict[str, str]:
        return {"timestamp": _beijing(timezone.now()), **self.serials}


def _payment(trade: Mapping[str, Any], merchant: str) -> Payment | None:
    status = trade.get("trade_status")
    if status not in (*PAID, CLOSED):
        return None
    refunded = amounts.from_text(trade.get("refund_fee") or "0")  # in all so far
    return Payment(
        trade["out_trade_no"],
        merchant,
        amounts.from_text(trade["total_amount"]),
        trade["trade_no"],
        refund=Refund(refunded) if refunded else None,
        is_closed=status == CLOSED,
    )


def _pem_blocks(text: str) -> list[str]:
    return re.findall("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text)


def _merchant(app_id: str, seller_id: str) -> str:
    return f"{seller_id}/{app_id}"


def _beijing(moment: datetime) -> str:
    return f"{moment.astimezone(BEIJING):%Y-%m-%d %H:%M:%S}"
