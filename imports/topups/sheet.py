"""The payments that a spreadsheet lists."""

import re
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import date
from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Account, Owner, Team
from common.errors import Invalid
from common.limits import MAX_NOTE_LENGTH
from imports import cells
from imports.cells import Text, simplified
from imports.files import MEGABYTE, File, identifier
from imports.preview import Preview
from imports.tables import Layout, Row, Table, read_table
from imports.topups.payees import Payees
from ledger.templatetags.money import yuan

MAX_BYTES = 10 * MEGABYTE
MAX_ROWS = 50_000


def _compounds(stems: str, endings: str) -> list[str]:
    """Each stem with each ending, where "-" is none."""
    return [stem + ending.strip("-") for stem in stems.split() for ending in endings.split()]


HEADINGS = {
    "account": [
        *_compounds("account user customer 账户 账号 帐户 帐号 用户 客户 充值账户 充值账号", "- id 编号"),
        "username",
        "用户名",
        "用户账号",
        "客户账号",
    ],
    "team": _compounds("team 团队", "- id 编号"),
    "amount": _compounds("amount topup topupamount 金额 充值金额 到账金额 入账金额", "- yuan cny rmb ¥ 元 人民币"),
    "reference": _compounds("reference ref", "- id no number")
    + _compounds("transaction order receipt", "id no number")
    + _compounds("流水 交易流水 银行流水 订单 交易 凭证", "号 单号 编号"),
    "date": [
        *_compounds("到账 付款 支付 交易 充值 入账", "日期"),
        *("日期", "payment date", "paid on", "paid at", "date"),
        *_compounds("到账 付款 支付 交易 充值 入账", "时间"),
        "时间",
    ],
    "note": [*_compounds("note memo remark comment", "- s"), "备注", "说明", "摘要", "附言"],
    "currency": ["currency", "币种", "货币"],
    "status": ["status", "payment status", "状态", *_compounds("交易 支付 订单 当前 到账", "状态")],
    "direction": ["收/支", "收支类型", "借贷标志"],
    "type": [
        *_compounds("交易 业务 账务 账单 订单 记录 操作 充值", "类型 类别 种类"),
        *_compounds("transaction payment", "type"),
        *("类型", "类别", "type"),
    ],
    "unit": ["金额单位", "货币单位", "单位", "unit"],
}
_UNIT_LABEL = re.compile(r"\W?(单位|unit)", re.IGNORECASE)
_TOTAL = re.compile(r"(grand)?totals?|sum|(本页|本月|金额)?(合计|总计|总额|共计)(金额)?(元)?|(?P<part>subtotal|小计)")
_RECEIVED = re.compile(
    r"|ok|paid|received|success(ful)?|succeeded|completed?|confirmed|(交易|支付|充值)?(成功|完成)|已(到账|支付|付款|收款|收钱|完成|确认)|收入?|贷"
)
# Banks and providers have countless words for a payment, and few for money that goes the other way.
_NOT_A_PAYMENT = re.compile(
    r"退|冲|红字|撤|取消|作废|失败|冻结|支出|转出|汇出|提现|取现|支取|扣|消费|手续费|服务费"
    r"|refund|return|revers|revok|cancel|void|fail|chargeback|dispute|withdraw|debit(?!card)|payout|outgoing|expense|fee"
)


class Payment(NamedTuple):
    row: int
    owner: Owner
    amount_micro: int
    reference: str
    paid_on: date | None
    note: str

    @property
    def credit(self) -> tuple[int, int]:
        return self.owner.wallet_id, self.amount_micro

    @property
    def payee(self) -> str:
        return _("team %s") % self.owner if self.owner.kind == "team" else self.owner.pk


def row_name(number: int) -> str:
    return _("Row %d") % number


def read_payments(file: File, encoding: str, sheet: str, preview: Preview) -> list[Payment]:
    """The sound rows. The others go in the preview, with their causes."""
    layout = Layout(
        HEADINGS,
        lambda found: "amount" in found and bool(found & {"account", "team"}),
        _("account (账户) or team (团队), and amount (金额) in yuan"),
        may_repeat=("date", "note", "type", "unit"),
    )
    table = read_table(file.name, file.stream(), layout, encoding, sheet)
    rows = table.all_rows(MAX_ROWS)
    _check_is_in_yuan(table, rows)
    if ignored := [name for index, name in enumerate(table.header) if name and index not in table.columns.values()]:
        preview.note(_("Columns not read"), ", ".join(ignored))
    mark = cells.decimal_mark([row.fields["amount"] for row in rows])
    owners = {"account": Payees(Account, rows), "team": Payees(Team, rows)}

    payments = []
    for row in _without_totals(rows, mark, preview):
        with preview.row(row_name(row.number)):
            if row.is_hidden:
                raise Invalid(_("It is hidden in the sheet. Show it if it should be credited."))
            _check_is_whole(table, row)
            named = [kind for kind in owners if row.fields.get(kind)]
            if len(named) != 1:
                raise Invalid(_("A row must name one account or one team."))
            _check_was_received(row)
            amount_micro = cells.amount_micro(row.fields["amount"], mark)
            if amount_micro <= 0:
                raise Invalid(_("%r is not an amount of yuan above zero.") % row.fields["amount"])
            owner = owners[named[0]].find(row.fields[named[0]])
            paid_on = cells.day(row.fields.get("date", ""))
            payments.append(Payment(row.number, owner, amount_micro, _reference(row), paid_on, _note(row)))
    return payments


def _check_is_in_yuan(table: Table, rows: list[Row]) -> None:
    """A title, a second line of the header or a footnote can give every amount another unit."""
    remarks = [" ".join(table.title), *filter(_UNIT_LABEL.match, table.header)]
    for row in rows:
        has_amount = any(map(str.isdigit, row.fields["amount"]))
        if not has_amount:
            remarks.append(" ".join(filter(None, row.cells)))
    if remark := next(filter(cells.names_another_unit, remarks), None):
        cause = _("The sheet says %r, so its amounts may not be in yuan. Write them in yuan, and remove that remark.")
        raise Invalid(cause % remark[:80])


def _check_was_received(row: Row) -> None:
    currency, unit = row.fields.get("currency", ""), row.fields.get("unit", "")
    if not cells.is_yuan(currency):
        raise Invalid(_("The currency %r is not yuan.") % currency)
    # 单位 also heads the name of the payer's firm.
    if cells.names_another_unit(f"单位 {unit}"):
        raise Invalid(_("The currency %r is not yuan.") % unit)
    for state in row.fields.get("status", ""), row.fields.get("direction", ""):
        if not _RECEIVED.fullmatch(simplified(state)):
            raise Invalid(_("It is marked %r, not as received.") % state[:40])
    if _NOT_A_PAYMENT.search(simplified(row.fields.get("type", ""))):
        raise Invalid(_("It is marked %r, not as received.") % row.fields["type"][:40])


@dataclass
class _Sum:
    """A spreadsheet's SUM counts hidden rows, and its SUBTOTAL does not."""

    all_micro: int = 0
    shown_micro: int = 0

    def add(self, row: Row, amount_micro: int) -> None:
        self.all_micro += amount_micro
        self.shown_micro += 0 if row.is_hidden else amount_micro


def _without_totals(rows: list[Row], mark: str, preview: Preview) -> list[Row]:
    """A total must be the sum of all the rows above it, or of those since the last total."""
    kept: list[Row] = []
    above, since = _Sum(), _Sum()
    all_were_read = True
    for row in rows:
        amount_micro = None
        with suppress(Invalid):
            amount_micro = cells.amount_micro(row.fields["amount"], mark)
        label = row.fields.get("account") or row.fields.get("team") or next(filter(None, row.cells))
        total = _TOTAL.fullmatch(simplified(label)) if label == cells.as_typed(label) else None
        if not total:
            kept.append(row)
            above.add(row, amount_micro or 0)
            since.add(row, amount_micro or 0)
            all_were_read &= amount_micro is not None or not row.fields["amount"]
            continue
        preview.note(row_name(row.number), _("This is a total, so it is not credited."))
        if total["part"]:
            continue
        if all_were_read and amount_micro not in (None, *astuple(above), *astuple(since)):
            raise Invalid(
                _("The total in row %(row)d is %(stated)s, but the rows above it come to %(sum)s.")
                % {"row": row.number, "stated": row.fields["amount"], "sum": yuan(above.all_micro)}
            )
        since = _Sum()
    return kept


def _check_is_whole(table: Table, row: Row) -> None:
    table.check_width(row)
    # Unquoted, 1,000 falls into two cells, and the second may land in an empty column.
    amount = row.fields["amount"]
    if "," in amount or isinstance(amount, Text | cells.Number):
        return
    pair = ",".join(row.cells[table.columns["amount"] :][:2])
    split = re.fullmatch(r"\D?\d{1,3},(?P<thousands>\d{3})(?P<decimals>\.\d+)?", pair)
    if split and (len(row.cells) > len(table.header) or split["thousands"] == "000" or split["decimals"]):
        raise Invalid(_("The amount %s seems split over two cells. Put quotes around it.") % pair)


def _reference(row: Row) -> str:
    reference = cells.as_typed(row.fields.get("reference", ""))
    if not any(map(str.isalnum, reference)) or reference.lower() in ("无", "n/a", "#n/a", "null", "none"):
        return ""
    cells.check_has_its_digits(reference)
    return str(identifier(reference, _("A reference")))


def _note(row: Row) -> str:
    note = row.fields.get("note", "")
    if len(note) > MAX_NOTE_LENGTH or "\0" in note:
        raise Invalid(_("A note must be text of at most %d characters.") % MAX_NOTE_LENGTH)
    return str(note)
