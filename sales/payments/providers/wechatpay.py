"""WeChat Pay's Native (QR code) payment, API v3, verified with WeChat's public key."""

import json
import time
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse

from sales.payments.amounts import FEN
from sales.payments.models import Order, Via
from sales.payments.providers.base import BEIJING, SUBJECT, TIMEOUT_SECONDS, Payment, Provider, ProviderError

MAX_CALLBACK_AGE_SECONDS = 300
API_KEY_BYTES = 32


class WeChatPay(Provider):
    name = Via.WECHATPAY.value
    required = ("MCHID", "APPID", "PRIVATE_KEY", "CERT_SERIAL", "APIV3_KEY", "PUBLIC_KEY", "PUBLIC_KEY_ID")
    defaults = {"GATEWAY": "https://api.mch.weixin.qq.com"}
    library = ("wechatpayv3", "wechatpayv3")
    shows_qr_code = True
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
        self.public_key_id = values["PUBLIC_KEY_ID"]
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

    def checkout(self, order: Order, return_url: str) -> str:
        reply = self.client.pay(
            SUBJECT,
            order.number,
            {"total": order.amount_micro // FEN, "currency": "CNY"},
            time_expire=order.expires_at.astimezone(BEIJING).isoformat(timespec="seconds"),
            notify_url=self.callback_url,
        )
        return _read(*reply)["code_url"]

    def read_callback(self, request: HttpRequest) -> Payment | None:
        # Given another serial, the library would download certificates at any stranger's bidding.
        if request.headers.get("Wechatpay-Serial") != self.public_key_id:
            raise ProviderError(f"It is not signed with the key that {self.variable('PUBLIC_KEY_ID')} names.")
        if abs(time.time() - int(request.headers["Wechatpay-Timestamp"])) >= MAX_CALLBACK_AGE_SECONDS:
            raise ProviderError("Its timestamp is five minutes or more from this machine's clock.")
        notice = self.client.callback(request.headers, request.body)
        if not notice:
            raise ProviderError(f"The signature is wrong, or {self.variable('APIV3_KEY')} does not decrypt it.")
        return _payment(notice["resource"])

    def query(self, order: Order) -> Payment | None:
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
    if trade.get("trade_state") != "SUCCESS":
        return None
    amount = trade["amount"]  # its `total` is what we receive; coupons lower `payer_total`
    if amount.get("currency", "CNY") != "CNY":
        raise ProviderError("The payment is not in CNY.")
    merchant = _merchant(trade["mchid"], trade["appid"])
    return Payment(trade["out_trade_no"], merchant, amount["total"] * FEN, trade["transaction_id"])


def _merchant(mchid: str, appid: str) -> str:
    return f"{mchid}/{appid}"
