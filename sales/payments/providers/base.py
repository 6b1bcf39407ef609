"""What a payment provider must do, and how it gets its settings."""

import functools
import re
import shlex
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib.util import find_spec
from typing import ClassVar, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from environ import FileAwareMapping

from sales.payments.devices import Device
from sales.payments.models import Order

BEIJING = ZoneInfo("Asia/Shanghai")
TIMEOUT_SECONDS = 5
MAX_PROBLEM_LENGTH = 300
# What the payer sees on the provider's bill. Signed values are not escaped, so it holds no customer's text.
SUBJECT = "账户充值"


class Checkout(NamedTuple):
    address: str  # a web page, or else the content of a QR code
    lasts: timedelta | None = None  # if it stops working before the order does


class Refund(NamedTuple):
    amount_micro: int | None  # None if the provider does not say
    which: str = "in all"  # or the refund's number, where they are reported one by one


@dataclass(frozen=True)
class Payment:
    """A provider's word that an order was paid, or that its trade has since been refunded or closed."""

    order_number: str
    merchant: str
    amount_micro: int
    trade_number: str
    refund: Refund | None = None
    is_closed: bool = False

    @property
    def is_reversal(self) -> bool:
        return bool(self.refund) or self.is_closed

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"[!-~]{1,100}", id) for id in (self.order_number, self.merchant, self.trade_number)):
            raise ProviderError("Its order number, merchant or trade number is empty or malformed.")


class ProviderError(Exception):
    """A message that we cannot believe, or a request that failed. Its text is fit for a log."""


class Unreachable(ProviderError):
    pass


class Provider(ABC):
    name: ClassVar[str]
    required: ClassVar[tuple[str, ...]]
    defaults: ClassVar[Mapping[str, str]]
    library: ClassVar[tuple[str, str] | None] = None  # its module and its distribution

    merchant: str
    methods: list[str]  # the ways to pay that it offers, in EPay's words: alipay, wxpay
    confirms_callbacks = False  # whether a callback only prompts a query

    @abstractmethod
    def __init__(self, values: Mapping[str, str]) -> None: ...

    @abstractmethod
    def checkout(self, order: Order, return_url: str, device: Device) -> Checkout:
        """Where this device pays the order."""

    @abstractmethod
    def read_callback(self, request: HttpRequest) -> Payment | None:
        """Verify the signature. None is a true message that reports no payment."""

    @abstractmethod
    def query(self, order: Order, trade_number: str) -> Payment | None:
        """None means that the order is not paid. The trade number is blank if none is known."""

    def answer_callback(self, status: int) -> HttpResponse:
        return HttpResponse("success" if status == 200 else "fail", "text/plain", status)

    @property
    def callback_url(self) -> str:
        return settings.PUBLIC_URL + reverse("payment-callback", args=[self.name])

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Whatever goes wrong inside leaves as a ProviderError. The libraries raise bare Exceptions."""
        try:
            yield
        except Exception as error:
            text = str(error) if isinstance(error, ProviderError) else f"{type(error).__name__}: {error}"
            kind = Unreachable if isinstance(error, OSError) else ProviderError
            printable = "".join(letter if letter.isprintable() else " " for letter in self.redact(text))
            raise kind(printable[:MAX_PROBLEM_LENGTH]) from None

    def redact(self, text: str) -> str:
        """For a provider that is sent a secret, and so could repeat it."""
        return text

    @classmethod
    def from_environment(cls) -> "Provider | None":
        """None if no credential is set."""
        values = {key: cls._read(key) or cls.defaults.get(key, "") for key in (*cls.required, *cls.defaults)}
        if not any(values[key] for key in cls.required):
            return None
        if missing := [cls.variable(key) for key in cls.needed(values) if not values[key]]:
            raise ImproperlyConfigured(
                f"Set {', '.join(missing)} too, or unset every {cls.variable('*')} variable to turn {cls.name} off."
            )
        if cls.library and not find_spec(cls.library[0]):
            raise ImproperlyConfigured(
                f"{cls.variable('*')} is set, but Zhangfang's `{cls.name}` extra is not installed. "
                f"Run: {shlex.quote(sys.executable)} -m pip install {cls.library[1]}"
            )
        return cls._build(**values)

    @classmethod
    def needed(cls, values: Mapping[str, str]) -> tuple[str, ...]:
        """The settings that must be set, given those that are."""
        return cls.required

    @classmethod
    @functools.cache  # loading an RSA key is slow
    def _build(cls, **values: str) -> "Provider":
        return cls(values)

    @classmethod
    def _read(cls, key: str) -> str:
        try:
            return FileAwareMapping().get(cls.variable(key), "").strip()
        except (OSError, UnicodeError) as error:
            # Not the error's own text: that repeats the value, which may be a key put in the wrong variable.
            raise cls.wrong(f"{key}_FILE", f"must name a readable text file ({type(error).__name__})") from None

    @classmethod
    def variable(cls, key: str) -> str:
        return f"ZHANGFANG_{cls.name.upper()}_{key}"

    @classmethod
    def wrong(cls, key: str, rule: str) -> ImproperlyConfigured:
        return ImproperlyConfigured(f"{cls.variable(key)} {rule}.")

    @classmethod
    @contextmanager
    def reading(cls, key: str, rule: str) -> Iterator[None]:
        """Blame a setting for any failure inside, without repeating its value."""
        try:
            yield
        except Exception:
            raise cls.wrong(key, rule) from None

    @classmethod
    def flag(cls, values: Mapping[str, str], key: str) -> bool:
        with cls.reading(key, "must be true or false"):
            return {"true": True, "false": False}[values[key].lower()]

    @classmethod
    def address(cls, values: Mapping[str, str], key: str) -> str:
        with cls.reading(key, "must be an https address with no query string"):
            url = urlsplit(values[key])
            stays_here = url.scheme == "http" and url.hostname in ("127.0.0.1", "::1", "localhost")
            if url.query or not (stays_here or (url.scheme == "https" and url.hostname)):
                raise ValueError
        return values[key].rstrip("/")
