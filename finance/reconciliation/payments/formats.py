"""Each provider's table: how it is known, and what a row of it says."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from enum import StrEnum
from typing import NamedTuple

import msgspec
from django.utils.translation import gettext as _

from common.errors import Invalid
from finance.reconciliation import reading
from imports import cells
from imports.tables import Layout, Row
from sales.payments.models import Via

# A number this long that ends in zeros where Excel would have put them is no provider's own.
_SURELY_ROUNDED_DIGITS = 20
_THREE_DECIMALS = re.compile(r"\d\.\d{3}$")


class EntryKind(StrEnum):
    PAYMENT = "payment"
    REFUND = "refund"
    FEE = "fee"  # where it has a row of its own


class Entry(msgspec.Struct, frozen=True, array_like=True):
    """A movement of money. It keeps nothing of the payer."""

    kind: EntryKind
    day: date  # in Beijing
    order_number: str
    trade_number: str
    amount_micro: int  # never below zero
    fee_micro: int  # below zero where a fee came back
    refund_number: str = ""
    merchant: str = ""  # blank if the bill does not say
    place: str = ""


class Fields(NamedTuple):
    """A row of any provider's."""

    row: Row
    decimal_mark: str

    def text(self, column: str) -> str:
        return reading.text(self.row, column)

    def micro(self, column: str) -> int:
        cell = self.row.fields[column]
        if self.decimal_mark != "," and _THREE_DECIMALS.search(cell):
            cell += "0"  # a fee can have three decimals, which a typed amount would not
        return cells.amount_micro(cell, self.decimal_mark)

    def optional_micro(self, column: str) -> int:
        return self.micro(column) if self.text(column) not in ("", "-") else 0

    def entry(self, kind: EntryKind, amount_micro: int, fee_micro: int = 0, *, dated: str = "time") -> Entry:
        trade = reading.identifier(self.row, "trade", _("The trade number"))
        if not trade:
            raise Invalid(_("This row has no trade number."))
        if trade.isdecimal() and len(trade) >= _SURELY_ROUNDED_DIGITS and cells.as_excel_leaves(trade) == trade:
            raise Invalid(_("Excel has rounded the trade number %s. Use the bill as it was downloaded.") % trade)
        if amount_micro <= 0 and kind != EntryKind.FEE:
            raise Invalid(_("Its amount is not above zero."))
        return Entry(
            kind,
            reading.day(self.text(dated)),
            reading.identifier(self.row, "order", _("The order number")),
            trade,
            amount_micro,
            fee_micro,
            reading.identifier(self.row, "refund", _("The refund number")),
            reading.identifier(self.row, "merchant", _("The merchant")),
        )


def _unknown(state: str) -> Invalid:
    return Invalid(_("%r is neither a payment nor a refund.") % state[:40])


def _alipay_trade(fields: Fields) -> Iterator[Entry]:
    state, amount, fee = fields.text("state"), fields.micro("amount"), abs(fields.optional_micro("fee"))
    if state == "交易":
        yield fields.entry(EntryKind.PAYMENT, amount, fee)
    elif state == "退款":
        yield fields.entry(EntryKind.REFUND, abs(amount), -fee)
    else:
        raise _unknown(state)


def _alipay_balance(fields: Fields) -> Iterator[Entry]:
    """It lists withdrawals and transfers too, which are no customer's."""
    state, taken, given = fields.text("state"), fields.optional_micro("amount"), abs(fields.optional_micro("outgoing"))
    if "费" in state:
        yield fields.entry(EntryKind.FEE, 0, given - taken)
    elif "退款" in state and given:
        yield fields.entry(EntryKind.REFUND, given)
    elif taken and state in ("在线支付", "交易付款", "交易"):
        yield fields.entry(EntryKind.PAYMENT, taken)


def _wechat(fields: Fields) -> Iterator[Entry]:
    state, fee = fields.text("state").upper(), fields.optional_micro("fee")
    if fields.text("currency").upper() not in ("", "CNY"):
        raise Invalid(_("It is in %r, not in yuan.") % fields.text("currency")[:40])
    if state == "SUCCESS":
        yield fields.entry(EntryKind.PAYMENT, fields.micro("amount"), fee)
    elif state in ("REFUND", "REVOKED") and "refunded" in fields.row.fields:
        yield fields.entry(EntryKind.REFUND, fields.micro("refunded"), fee)
    else:
        raise _unknown(state)


_PAID = {"1", "paid", "success", "tradesuccess", "已支付", "已付款", "支付成功", "成功", "已完成"}
_UNPAID = {"0", "unpaid", "pending", "expired", "closed", "未支付", "待支付", "未付款", "已过期", "已关闭", "未完成"}
_REFUNDED = {"2", "refund", "refunded", "已退款", "部分退款", "已部分退款"}


def _epay(fields: Fields) -> Iterator[Entry]:
    """A list of orders. One that was refunded was paid first, and does not say when it was refunded."""
    if "state" in fields.row.fields:
        state = cells.simplified(fields.text("state").removesuffix(".0"))
    else:
        state = "paid" if fields.text("time") else "unpaid"
    if state in _UNPAID:
        return
    if state not in _PAID | _REFUNDED:
        raise _unknown(fields.text("state"))
    amount, dated = fields.micro("amount"), "time" if fields.text("time") else "created"
    fee = amount - fields.micro("net") if fields.text("net") else 0
    yield fields.entry(EntryKind.PAYMENT, amount, abs(fields.optional_micro("fee")) or fee, dated=dated)
    refunded = abs(fields.optional_micro("refunded"))
    if refunded or state in _REFUNDED:
        yield fields.entry(EntryKind.REFUND, refunded or amount, dated=dated)


class Format(NamedTuple):
    provider: Via
    layout: Layout
    read: Callable[[Fields], Iterator[Entry]]  # nothing for a row that moved no customer's money


def _layout(required: str, is_dated: Callable[[set[str]], bool] = bool, **headings: str) -> Layout:
    """Of a column's headings, the first that the file has is read."""
    columns = {column: names.split() for column, names in headings.items()}
    return Layout(columns, lambda found: found >= set(required.split()) and is_dated(found), "", tuple(columns))


_OF_A_TRADE = "trade order state time amount"
FORMATS = [
    Format(
        Via.ALIPAY,
        _layout(
            _OF_A_TRADE,
            trade="支付宝交易号",
            order="商户订单号",
            state="业务类型",
            time="完成时间",
            amount="订单金额（元）",
            fee="服务费（元）",
            refund="退款批次号/请求号",
        ),
        _alipay_trade,
    ),
    Format(
        Via.ALIPAY,
        _layout(
            f"{_OF_A_TRADE} outgoing",
            trade="业务流水号",
            order="商户订单号",
            state="业务类型",
            time="发生时间",
            amount="收入金额（+元）",
            outgoing="支出金额（-元）",
            refund="账务流水号",
        ),
        _alipay_balance,
    ),
    Format(
        Via.WECHATPAY,
        _layout(
            _OF_A_TRADE,
            trade="微信订单号",
            order="商户订单号",
            state="交易状态",
            time="退款申请时间 交易时间",
            amount="订单金额 总金额",
            refunded="申请退款金额 退款金额",
            fee="手续费",
            refund="微信退款单号",
            merchant="商户号",
            currency="货币种类",
            refunded_at="退款成功时间",
        ),
        _wechat,
    ),
    Format(
        Via.EPAY,
        _layout(
            "trade order amount",
            # Without one of these, an order that was never paid would be taken for a payment.
            lambda found: "time" in found or found >= {"state", "created"},
            trade="trade_no trade_number 系统订单号 平台订单号 交易号 交易单号 订单号",
            order="out_trade_no order_number 商户订单号 商户单号",
            state="status trade_status 支付状态 订单状态 交易状态 状态",
            time="endtime paid_at 完成时间 支付时间 付款时间",
            created="addtime created_at date time 创建时间 下单时间 交易时间 日期 时间",
            amount="money amount 订单金额 订单金额（元） 商品金额 金额 金额（元） 支付金额",
            net="getmoney 商户分成 到账金额",
            fee="fee 手续费 手续费（元）",
            refunded="refundmoney refunded 退款金额 已退款金额",
            merchant="pid 商户号 商户ID",
        ),
        _epay,
    ),
]
