"""Payment providers on loopback, written from their protocols. They share no code with the product or its libraries.

Each verifies what the merchant sends, keeps its own trades, and signs with keys of its own.
"""

import functools
import hashlib
import json
import re
import secrets
import threading
import time
from base64 import b64decode, b64encode
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from tests.site import _NO_TLS

BEIJING = timezone(timedelta(hours=8))


@functools.cache
def rsa_key(owner):
    return rsa.generate_private_key(65537, 2048)


def private_pem(owner, form=serialization.PrivateFormat.PKCS8):
    return rsa_key(owner).private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


def public_pem(owner):
    key = rsa_key(owner).public_key()
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def certificate(owner, issuer, serial, algorithm="rsa"):
    def name(who):
        return x509.Name.from_rfc4514_string(f"CN={who},OU=Pay,O=Fake,C=CN")

    now = datetime.now(BEIJING)
    signer = rsa_key(issuer) if algorithm == "rsa" else ec.generate_private_key(ec.SECP256R1())
    made = x509.CertificateBuilder(
        name(issuer), name(owner), rsa_key(owner).public_key(), serial, now - timedelta(1), now + timedelta(1)
    )
    return made.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def bare(pem):
    return "".join(pem.splitlines()[1:-1])


def rsa_sign(owner, text):
    return b64encode(rsa_key(owner).sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())).decode()


def rsa_verify(owner, text, signature):
    rsa_key(owner).public_key().verify(b64decode(signature), text.encode(), padding.PKCS1v15(), hashes.SHA256())


def joined(fields):
    return "&".join(f"{name}={value}" for name, value in sorted(fields.items()))


def send(request):
    with httpx.Client(verify=_NO_TLS, trust_env=False, timeout=30) as client:
        return client.send(request)


@dataclass
class Trade:
    number: str
    yuan: Decimal
    notify_url: str
    return_url: str = ""
    paid: bool = False
    refunded: Decimal = Decimal(0)
    id: str = field(default_factory=lambda: f"4200{secrets.randbelow(10**20):020}")


class Fake:
    """`notice` makes a callback, `deliver` sends it, and `accepts` says whether its answer would end the retries."""

    def reset(self):
        self.trades, self.requests, self.complaints = {}, [], []
        self.interfere = lambda: None  # runs before each answer, and may give another
        self.reshape = lambda reply: reply  # EPay's answer to a query
        self.signer = self.name
        self.visits = []  # every trade of a host that makes one on each visit
        self.products = []  # that were asked for
        self.refuses_h5 = self.wants_certificates = False

    def __init__(self):
        self.reset()
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
                self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query, True))
                fake.requests.append(self.route)
                try:
                    status, headers, text = fake.interfere() or fake.route(self)
                except Exception as error:
                    fake.complaints.append(f"{self.route}: {error!r}")
                    status, headers, text = 400, {}, "bad request"
                self.send_response(status)
                for name, value in ({"Content-Type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(text.encode())

            do_POST = do_GET

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def route(self, request):
        if request.route == "/favicon.ico":
            return 204, {}, ""
        if request.route.startswith("/cashier/"):
            trade = self.pay(request.route.removeprefix("/cashier/"))
            return 303, {"Location": f"{trade.return_url}?out_trade_no={trade.number}"}, ""
        return self.answer(request)

    def cashier(self, trade):
        self.trades.setdefault(trade.number, trade)
        self.visits.append(trade)
        form = f'<form method="post" action="/cashier/{trade.number}"><button>Pay {trade.yuan}</button></form>'
        return 200, {"Content-Type": "text/html"}, form

    def pay(self, number):
        """The payer pays. No callback is sent yet."""
        self.trades[number].paid = True
        return self.trades[number]

    def deliver(self, trade, **changes):
        return self.accepts(send(self.notice(trade, **changes)))

    def accepts(self, response):
        assert response.status_code != 500
        return response.text == "success"


class FakeAlipay(Fake):
    name, way = "alipay", "alipay:alipay"
    APP, SELLER = "2021000000000001", "2088000000000001"
    PRODUCTS = {"alipay.trade.page.pay": "FAST_INSTANT_TRADE_PAY", "alipay.trade.wap.pay": "QUICK_WAP_WAY"}
    other_merchants = [{"app_id": "2021000000000002"}, {"seller_id": "2088000000000002"}]

    def environment(self):
        return {
            "ZHANGFANG_ALIPAY_APP_ID": self.APP,
            "ZHANGFANG_ALIPAY_SELLER_ID": self.SELLER,
            "ZHANGFANG_ALIPAY_PRIVATE_KEY": bare(private_pem("merchant")),
            "ZHANGFANG_ALIPAY_PUBLIC_KEY": bare(public_pem("alipay")),
            "ZHANGFANG_ALIPAY_GATEWAY": f"{self.url}/gateway.do",
        }

    def certificate_environment(self):
        roots = [
            certificate("root", "root", 3, algorithm="ec"),
            certificate("root", "root", 4),
            certificate("ca", "ca", 5),
        ]
        return {
            "ZHANGFANG_ALIPAY_PUBLIC_KEY": "",
            "ZHANGFANG_ALIPAY_APP_CERT": certificate("merchant", "ca", 1),
            "ZHANGFANG_ALIPAY_PUBLIC_CERT": certificate("alipay", "ca", 2) + roots[2],
            "ZHANGFANG_ALIPAY_ROOT_CERT": "".join(roots).replace("\n", "\r\n"),
        }

    def serials(self):
        def serial(issuer, number):
            return hashlib.md5(f"CN={issuer},OU=Pay,O=Fake,C=CN{number}".encode()).hexdigest()

        return {"app_cert_sn": serial("ca", 1), "alipay_root_cert_sn": f"{serial('root', 4)}_{serial('ca', 5)}"}

    def answer(self, request):
        fields = request.query
        signature = fields.pop("sign")
        rsa_verify("merchant", joined(fields), signature)
        assert all(fields.values())
        assert [fields[name] for name in ("app_id", "sign_type", "charset")] == [self.APP, "RSA2", "utf-8"]
        assert abs(self.time(fields["timestamp"]) - datetime.now(BEIJING)) < timedelta(minutes=5)
        content = json.loads(fields["biz_content"])
        number = content["out_trade_no"]
        serials = {name: fields.get(name) for name in ("app_cert_sn", "alipay_root_cert_sn")}
        assert serials == (self.serials() if self.wants_certificates else dict.fromkeys(serials))
        if product := self.PRODUCTS.get(fields["method"]):
            assert content["product_code"] == product and content["subject"]
            assert ("quit_url" in content) == (product == "QUICK_WAP_WAY")
            self.products.append(product)
            assert re.fullmatch(r"\d+\.\d\d", content["total_amount"])
            assert self.time(content["time_expire"]) > datetime.now(BEIJING)
            yuan = Decimal(content["total_amount"])
            return self.cashier(Trade(number, yuan, fields["notify_url"], fields["return_url"]))
        assert fields["method"] == "alipay.trade.query"
        result = {"code": "40004", "msg": "Business Failed", "sub_code": "ACQ.TRADE_NOT_EXIST", "sub_msg": "交易不存在"}
        if trade := self.trades.get(number):
            result = {"code": "10000", "msg": "Success", **self.describe(trade)}
        text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        return 200, {}, f'{{"alipay_trade_query_response":{text},"sign":"{rsa_sign(self.signer, text)}"}}'

    def time(self, text):
        return datetime.strptime(f"{text} +0800", "%Y-%m-%d %H:%M:%S %z")

    def describe(self, trade):
        status = "TRADE_CLOSED" if trade.refunded == trade.yuan else "TRADE_SUCCESS"
        return {
            "out_trade_no": trade.number,
            "trade_no": trade.id,
            "trade_status": status if trade.paid else "WAIT_BUYER_PAY",
            "total_amount": f"{trade.yuan:.2f}",
            "buyer_pay_amount": "0.01",
        }

    def notice(self, trade, signer="alipay", tampered=None, **changes):
        fields = {
            "notify_id": secrets.token_hex(16),
            "notify_type": "trade_status_sync",
            "charset": "utf-8",
            "app_id": self.APP,
            "seller_id": self.SELLER,
            "subject": "账户充值 100% a+b",
            "fund_bill_list": '[{"amount":"0.01","fundChannel":"ALIPAYACCOUNT"}]',
            **self.describe(trade),
            **({"refund_fee": f"{trade.refunded:.2f}"} if trade.refunded else {}),
            **changes,
        }
        signature = {"sign": rsa_sign(signer, joined(fields)), "sign_type": "RSA2"}
        shown = self.describe(tampered) if tampered else {}
        headers = {"Content-Type": "application/x-www-form-urlencoded; charset=utf-8"}
        return httpx.Request("POST", trade.notify_url, content=urlencode(fields | shown | signature), headers=headers)


class FakeWeChatPay(Fake):
    name, way = "wechatpay", "wechatpay:wxpay"
    MCHID, APPID, SERIAL, KEY_ID = "1900000001", "wx0000000000000001", "5157F09EFDC096DE15EB", "PUB_KEY_ID_0001"
    API_KEY, PLATFORM_SERIAL = secrets.token_hex(16), "7132D72A03E93CDD"
    other_merchants = [{"mchid": "1900000002"}, {"appid": "wx0000000000000002"}]

    def environment(self):
        return {
            "ZHANGFANG_WECHATPAY_MCHID": self.MCHID,
            "ZHANGFANG_WECHATPAY_APPID": self.APPID,
            "ZHANGFANG_WECHATPAY_PRIVATE_KEY": private_pem("merchant"),
            "ZHANGFANG_WECHATPAY_CERT_SERIAL": self.SERIAL,
            "ZHANGFANG_WECHATPAY_APIV3_KEY": self.API_KEY,
            "ZHANGFANG_WECHATPAY_PUBLIC_KEY": public_pem("wechatpay"),
            "ZHANGFANG_WECHATPAY_PUBLIC_KEY_ID": self.KEY_ID,
            "ZHANGFANG_WECHATPAY_GATEWAY": self.url,
        }

    def answer(self, request):
        if request.route == "/h5":
            trade = self.trades[request.query["prepay_id"]]
            trade.return_url = request.query["redirect_url"]
            assert trade.notify_url.startswith(request.headers["Referer"])
            return self.cashier(trade)
        scheme, pairs = request.headers["Authorization"].split(" ", 1)
        said = dict(re.findall(r'(\w+)="([^"]*)"', pairs))
        assert (scheme, said["mchid"], said["serial_no"]) == ("WECHATPAY2-SHA256-RSA2048", self.MCHID, self.SERIAL)
        lines = [request.command, request.path, said["timestamp"], said["nonce_str"], request.body]
        rsa_verify("merchant", "".join(f"{line}\n" for line in lines), said["signature"])
        is_h5 = request.route == "/v3/pay/transactions/h5"
        if is_h5 and self.refuses_h5:
            return 403, {}, '{"code": "NO_AUTH", "message": "商户号该产品权限未开通"}'
        if request.route == "/v3/certificates":
            sealed = self.seal(certificate("platform", "ca", int(self.PLATFORM_SERIAL, 16)), self.API_KEY)
            dates = {"effective_time": "2020-01-01T00:00:00+08:00", "expire_time": "2099-01-01T00:00:00+08:00"}
            result = {"data": [{"serial_no": self.PLATFORM_SERIAL, "encrypt_certificate": sealed, **dates}]}
        elif is_h5 or request.route == "/v3/pay/transactions/native":
            order = json.loads(request.body)
            number, amount = order["out_trade_no"], order["amount"]
            assert (order["mchid"], order["appid"], amount["currency"]) == (self.MCHID, self.APPID, "CNY")
            assert re.fullmatch(r"[\w-]{6,32}", number) and type(amount["total"]) is int and order["description"]
            assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\+08:00", order["time_expire"])
            assert "?" not in order["notify_url"]
            self.trades[number] = Trade(number, Decimal(amount["total"]) / 100, order["notify_url"])
            result = {"code_url": f"weixin://wxpay/bizpayurl?pr={number}"}
            if is_h5:
                assert order["scene_info"]["h5_info"] == {"type": "Wap"}
                self.payer_ip, result = (
                    order["scene_info"]["payer_client_ip"],
                    {"h5_url": f"{self.url}/h5?prepay_id={number}"},
                )
            self.products.append("H5" if is_h5 else "NATIVE")
        else:
            assert request.query == {"mchid": self.MCHID}
            result = self.describe(self.trades[request.route.removeprefix("/v3/pay/transactions/out-trade-no/")])
        text = json.dumps(result, ensure_ascii=False)
        return 200, self.signed(text, self.signer), text

    def describe(self, trade):
        known = {"mchid": self.MCHID, "appid": self.APPID, "out_trade_no": trade.number, "trade_type": "NATIVE"}
        if not trade.paid:
            return known | {"trade_state": "NOTPAY", "trade_state_desc": "订单未支付"}
        amount = {"total": int(trade.yuan * 100), "payer_total": 1, "currency": "CNY"}
        state = "REFUND" if trade.refunded else "SUCCESS"
        return known | {"trade_state": state, "transaction_id": trade.id, "amount": amount}

    def signed(self, body, signer, age=0):
        timestamp, nonce = str(int(time.time()) - age), secrets.token_hex(16)
        return {
            "Wechatpay-Timestamp": timestamp,
            "Wechatpay-Nonce": nonce,
            "Wechatpay-Serial": self.KEY_ID,
            "Wechatpay-Signature-Type": "WECHATPAY2-SHA256-RSA2048",
            "Wechatpay-Signature": rsa_sign(signer, f"{timestamp}\n{nonce}\n{body}\n"),
        }

    def seal(self, text, api_key):
        nonce = secrets.token_hex(6)
        sealed = AESGCM(api_key.encode()).encrypt(nonce.encode(), text.encode(), b"transaction")
        return {
            "algorithm": "AEAD_AES_256_GCM",
            "ciphertext": b64encode(sealed).decode(),
            "nonce": nonce,
            "associated_data": "transaction",
        }

    def envelope(self, content, api_key):
        resource = self.seal(json.dumps(content), api_key)
        kind = "REFUND" if "refund_id" in content else "TRANSACTION"
        event = {"event_type": f"{kind}.SUCCESS", "resource_type": "encrypt-resource", "summary": "支付成功"}
        return json.dumps(event | {"resource": resource}, ensure_ascii=False)

    def notice(self, trade, signer="wechatpay", tampered=None, age=0, api_key=API_KEY, headers=None, **changes):
        content = self.describe(trade)
        if trade.refunded:
            content = {name: content[name] for name in ("mchid", "out_trade_no", "transaction_id")}
            amount = {"total": int(trade.yuan * 100), "refund": int(trade.refunded * 100)}
            content |= {"refund_id": f"5030{amount['refund']}", "refund_status": "SUCCESS", "amount": amount}
        body = self.envelope(content | changes, api_key)
        headers = {"Content-Type": "application/json"} | self.signed(body, signer, age) | (headers or {})
        shown = self.envelope(self.describe(tampered), api_key) if tampered else body
        return httpx.Request("POST", trade.notify_url, content=shown, headers=headers)

    def accepts(self, response):
        assert response.status_code != 500
        return response.status_code in (200, 204)


class FakeEPay(Fake):
    name, way = "epay", "epay:wxpay"
    PID, KEY = "1001", secrets.token_hex(16)
    other_merchants = [{"pid": "1002"}]

    def environment(self):
        return {"ZHANGFANG_EPAY_URL": f"{self.url}/", "ZHANGFANG_EPAY_PID": self.PID, "ZHANGFANG_EPAY_KEY": self.KEY}

    def signature(self, fields, key):
        signed = {name: value for name, value in fields.items() if value != "" and not name.startswith("sign")}
        return hashlib.md5(f"{joined(signed)}{key}".encode()).hexdigest()

    def answer(self, request):
        fields = request.query
        assert fields["pid"] == self.PID
        if request.route == "/submit.php":
            assert (fields["sign"], fields["sign_type"]) == (self.signature(fields, self.KEY), "MD5")
            assert fields["type"] in ("alipay", "wxpay") and fields["name"]
            yuan = Decimal(fields["money"])
            return self.cashier(Trade(fields["out_trade_no"], yuan, fields["notify_url"], fields["return_url"]))
        assert (request.route, fields["act"], fields["key"]) == ("/api.php", "order", self.KEY)
        by_id = {visit.id: visit for visit in self.visits}
        trade = by_id.get(fields["trade_no"]) if "trade_no" in fields else self.trades.get(fields["out_trade_no"])
        if not trade:
            return 200, {}, json.dumps({"code": -1, "msg": "订单号不存在"})
        reply = {"code": 1, "msg": "succ", **self.describe(trade), "pid": int(self.PID), "status": int(trade.paid)}
        if trade.refunded:
            reply |= {"status": 2, "refundmoney": f"{trade.refunded:.2f}"}
        return 200, {}, json.dumps(self.reshape(reply))

    def describe(self, trade):
        money = f"{trade.yuan.normalize():f}"  # 10.00 comes back as 10
        return {"pid": self.PID, "trade_no": trade.id, "out_trade_no": trade.number, "type": "wxpay", "money": money}

    def notice(self, trade, signer=KEY, tampered=None, method="GET", **changes):
        status = "TRADE_SUCCESS" if trade.paid else "WAIT_BUYER_PAY"
        fields = self.describe(trade) | {"name": "账户充值", "param": "", "trade_status": status} | changes
        if trade.refunded:
            fields |= {"trade_status": "TRADE_REFUND", "refundmoney": f"{trade.refunded:.2f}"}
        signature = {"sign": self.signature(fields, signer), "sign_type": "MD5"}
        fields |= (self.describe(tampered) if tampered else {}) | signature
        return httpx.Request(method, trade.notify_url, **{"params" if method == "GET" else "data": fields})
