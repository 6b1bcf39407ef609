"""EPay (易支付), the MD5 version that many independent hosts speak."""

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from django.http import HttpRequest
from django.utils.crypto import constant_time_compare

from sales.payments import amounts
from sales.payments.devices import Device
from sales.payments.models import Order, Via
from sales.payments.providers.base import SUBJECT, TIMEOUT_SECONDS, Checkout, Payment, Provider, ProviderError, Refund

MAX_REPLY_BYTES = 2**16
# Hosts delete unpaid orders. They use one code for that and for a wrong merchant, so only the words tell.
NO_SUCH_ORDER = re.compile(r"订单号?不存在|order.*not (found|exist)", re.IGNORECASE)
STATUSES = {"1": "TRADE_SUCCESS", "2": "TRADE_REFUND"}  # of a query's answer, in a callback's words


class EPay(Provider):
    name = Via.EPAY.value
    required = ("URL", "PID", "KEY")
    defaults = {"TYPES": "alipay,wxpay", "CONFIRM": "true"}

    def __init__(self, values: Mapping[str, str]) -> None:
        self.url = self.address(values, "URL").removesuffix("/submit.php")
        self.merchant, self.key = values["PID"], values["KEY"]
        self.methods = [method.strip() for method in values["TYPES"].split(",")]
        if not all(re.fullmatch(r"[\w.-]+", method) for method in self.methods):
            raise self.wrong("TYPES", "must be the host's payment types with commas between, such as alipay,wxpay")
        # One shared key signs everything, so whoever learns it can forge a callback, but not the host's own answer.
        self.confirms_callbacks = self.flag(values, "CONFIRM")

    def checkout(self, order: Order, return_url: str, device: Device) -> Checkout:
        fields = {
            "pid": self.merchant,
            "type": order.method,
            "out_trade_no": order.number,
            "name": SUBJECT,
            "money": amounts.to_text(order.amount_micro),
            "notify_url": self.callback_url,
            "return_url": return_url,
        }
        signed = fields | {"sign": self.sign(fields), "sign_type": "MD5"}
        return Checkout(f"{self.url}/submit.php?{urlencode(signed)}")  # the host's page suits itself to the device

    def read_callback(self, request: HttpRequest) -> Payment | None:
        fields: dict[str, Any] = (request.POST or request.GET).dict()
        if not constant_time_compare(fields.get("sign", "").lower(), self.sign(fields)):
            raise ProviderError("The signature is wrong.")
        if "notify_url" in fields or "return_url" in fields:
            raise ProviderError("It is our own signed checkout request, which every payer sees.")
        return _payment(fields, fields.get("trade_status", ""))

    def query(self, order: Order, trade_number: str) -> Payment | None:
        fields = {"act": "order", "pid": self.merchant, "key": self.key, "out_trade_no": order.number}
        if trade_number:  # some hosts make a trade on each visit, and by our number find only the first
            fields["trade_no"] = trade_number
        # urllib, since httpx would log this address and the key in it.
        request = Request(f"{self.url}/api.php?{urlencode(fields)}", headers={"User-Agent": "Zhangfang"})
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            reply = json.loads(response.read(MAX_REPLY_BYTES), parse_float=str, parse_int=str)
        if reply.get("code") != "1":
            if NO_SUCH_ORDER.search(str(reply.get("msg"))):
                return None
            raise ProviderError(f"The EPay host answered: {reply.get('msg')}")
        trade = {"pid": self.merchant, "out_trade_no": order.number} | (reply.get("data") or reply)
        return _payment(trade, trade["trade_status"] if "trade_status" in trade else STATUSES.get(trade["status"], ""))

    def sign(self, fields: Mapping[str, str]) -> str:
        pairs = (f"{name}={fields[name]}" for name in sorted(fields.keys() - {"sign", "sign_type"}) if fields[name])
        return hashlib.md5(("&".join(pairs) + self.key).encode()).hexdigest()

    def redact(self, text: str) -> str:
        return text.replace(self.key, "[key]").replace(quote_plus(self.key), "[key]")


def _payment(trade: Mapping[str, str], status: str) -> Payment | None:
    if "REFUND" in status:
        refund = Refund(amounts.from_text(trade.get("refundmoney") or "0") or None)
    elif status == "TRADE_SUCCESS":
        refund = None
    else:
        return None
    return Payment(trade["out_trade_no"], trade["pid"], amounts.from_text(trade["money"]), trade["trade_no"], refund)
