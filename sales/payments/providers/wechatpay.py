"""WeChat Pay's Native (QR code) and H5 (phone browser) payments, API v3."""

import json
import time
from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from urllib.parse import quote

from django.http import HttpRequest, HttpResponse, JsonResponse

from sales.payments.amounts import FEN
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

MAX_CALLBACK_AGE_SECONDS = 300
API_KEY_BYTES = 32
H5_LINK_LASTS = timedelta(minutes=5)


class WeChatPay(Provider):
    name = Via.WECHATPAY.value
    required = ("MCHID", "APPID", "PRIVATE_KEY", "CERT_SERIAL", "APIV3_KEY", "PUBLIC_KEY", "PUBLIC_KEY_ID")
    defaults = {"GATEWAY": "https://api.mch.weixin.qq.com", "MOBILE": "true"}
    library = ("wechatpayv3", "wechatpayv3")
    methods = ["wxpay"]

    def __init__(self, values: Mapping[str, str]) -> None:
        import wechatpayv3
        from wechatpayv3.utils import load_private_key, load_public_key

        with self.reading("PRIVATE_KEY", "must be the text of apiclient_key.pem"):
            load_private_key(values["PRIVATE_KEY"])
        with self.reading("PUBLIC_KEY", "must be the text of WeChat Pay's pub_key.pem"):
            load_public_key(values["PUBLIC_KEY"])
        if len(values["APIV3_KEY"].encode()) != API_KEY_BYTES:
            raise self.wrong("APIV3_KEY", f"must be {API_KEY_BYTES} characters long")
        self.merchant = _merchant(values["MCHID"], values["APPID"])
        self.api_key, self.public_key_id = values["APIV3_KEY"], values["PUBLIC_KEY_ID"]
        self.serves_phones = self.flag(values, "MOBILE")
        self.client = wechatpayv3.WeChatPay(
            wechatpayv3.WeChatPayType.NATIVE,
            mchid=values["MCHID"],
            appid=values["APPID"],
            private_key=values["PRIVATE_KEY"],
            cert_serial_no=values["CERT_SERIAL"],
            apiv3_key=values["APIV3_KEY"],
            public_key=values["PUBLIC_KEY"],
            public_key_id=self.public_key_id,
            timeout=TIMEOUT_SECONDS,
        )
        self.client._core._gate_way = self.address(values, "GATEWAY")  # the library has no parameter for it

    def checkout(self, order: Order, return_url: str, device: Device) -> Checkout:
        from wechatpayv3 import WeChatPayType

        if device.is_phone and self.serves_phones and not device.is_in_wechat:
            scene = {"payer_client_ip": device.ip, "h5_info": {"type": "Wap"}}
            status, body = self._place(order, pay_type=WeChatPayType.H5, scene_info=scene)
            if "NO_AUTH" not in str(body):  # a merchant who has not been granted H5 still has the QR code
                link = _read(status, body)["h5_url"]
                return Checkout(f"{link}&redirect_url={quote(return_url, safe='')}", H5_LINK_LASTS)
        return Checkout(_read(*self._place(order))["code_url"])

    def _place(self, order: Order, **options: Any) -> tuple[int, str]:
        return self.client.pay(
            SUBJECT,
            order.number,
            {"total": order.amount_micro // FEN, "currency": "CNY"},
            time_expire=order.expires_at.astimezone(BEIJING).isoformat(timespec="seconds"),
            notify_url=self.callback_url,
            **options,
        )

    def read_callback(self, request: HttpRequest) -> Payment | None:
        # While a merchant changes to the public key, some callbacks are signed with a platform certificate. The
        # library then downloads the certificates, which it must not do at any stranger's bidding.
        names_a_certificate = request.headers.get("Wechatpay-Serial") != self.public_key_id
        if names_a_certificate and not self._is_sealed_with_our_key(request.body):
            raise ProviderError(f"{self.variable('APIV3_KEY')} does not decrypt it.")
        if abs(time.time() - int(request.headers["Wechatpay-Timestamp"])) >= MAX_CALLBACK_AGE_SECONDS:
            raise ProviderError("Its timestamp is five minutes or more from this machine's clock.")
        notice = self.client.callback(request.headers, request.body)
        if not notice:
            raise ProviderError(f"The signature is wrong, or {self.variable('APIV3_KEY')} does not decrypt it.")
        is_refund = notice["event_type"].startswith("REFUND.")
        return self._refund(notice["resource"]) if is_refund else _payment(notice["resource"])

    def _is_sealed_with_our_key(self, body: bytes) -> bool:
        from wechatpayv3.utils import aes_decrypt

        sealed = json.loads(body)["resource"]
        return bool(aes_decrypt(sealed["nonce"], sealed["ciphertext"], sealed.get("associated_data", ""), self.api_key))

    def _refund(self, refund: Mapping[str, Any]) -> Payment | None:
        if refund["refund_status"] == "CLOSED":  # it was called off
            return None
        amount = refund["amount"]
        returned = Refund(amount["refund"] * FEN, f"refund {refund['refund_id']}")
        return Payment(refund["out_trade_no"], self.merchant, amount["total"] * FEN, refund["transaction_id"], returned)

    def query(self, order: Order, trade_number: str) -> Payment | None:
        return _payment(_read(*self.client.query(out_trade_no=order.number)))

    def answer_callback(self, status: int) -> HttpResponse:
        if status == 200:
            return HttpResponse(status=204)
        return JsonResponse({"code": "FAIL", "message": "Not accepted."}, status=status)


def _read(status: int, body: str) -> dict[str, Any]:
    if status != 200:
        raise ProviderError(f"WeChat Pay answered {status}: {body}")
    return json.loads(body)


def _payment(trade: Mapping[str, Any]) -> Payment | None:
    state = trade.get("trade_state")
    if state not in ("SUCCESS", "REFUND"):
        return None
    amount = trade["amount"]  # its `total` is what we receive; coupons lower `payer_total`
    if amount.get("currency", "CNY") != "CNY":
        raise ProviderError("The payment is not in CNY.")
    merchant = _merchant(trade["mchid"], trade["appid"])
    refund = Refund(None) if state == "REFUND" else None
    return Payment(trade["out_trade_no"], merchant, amount["total"] * FEN, trade["transaction_id"], refund)


def _merchant(mchid: str, appid: str) -> str:
    return f"{mchid}/{appid}"
