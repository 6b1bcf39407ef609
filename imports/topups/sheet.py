"""The payments that a spreadsheet lists."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from django.utils.translation import gettext as _

from accounts.models import Account, Owner, Team
from common.errors import Invalid
from common.limits import MAX_NOTE_LENGTH
from imports.files import MEGABYTE, File, identifier
from imports.preview import Preview
from imports.tables import Layout, Row, Table, Text, folded, read_table
from imports.topups import cells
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
}
_TOTAL = re.compile(r"(grand)?totals?|sum|(本页|本月|金额)?(合计|总计|总额|共计)(金额)?(元)?|(?P<part>subtotal|小计)")
_RECEIVED = re.compile(
    r"|ok|paid|received|success(ful)?|succeeded|completed?|confirmed|(交易|支付|充值)?(成功|完成)|已(到账|支付|付款|收款|收钱|完成|确认)|收入?|贷"
)
_YUAN = ("", "cny", "rmb", "yuan", "¥", "元", "人民币")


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
        MAX_ROWS,
        may_repeat=("date", "note"),
    )
    table = read_table(file, layout, encoding, sheet)
    if ignored := [name for index, name in enumerate(table.header) if name and index not in table.columns.values()]:
        preview.note(_("Columns not read"), ", ".join(ignored))
    mark = cells.decimal_mark([row.fields["amount"] for row in table.rows])
    owners = {"account": _Owners(Account, table.rows), "team": _Owners(Team, table.rows)}

    payments = []
    for row in _without_totals(table, mark, preview):
        with preview.row(row_name(row.number)):
            _check_is_whole(table, row)
            named = [kind for kind in owners if row.fields.get(kind)]
            if len(named) != 1:
                raise Invalid(_("A row must name one account or one team."))
            if folded(row.fields.get("currency", "")) not in _YUAN:
                raise Invalid(_("The currency %r is not yuan.") % row.fields["currency"])
            for state in row.fields.get("status", ""), row.fields.get("direction", ""):
                if not _RECEIVED.fullmatch(folded(state)):
                    raise Invalid(_("It is marked %r, not as received.") % state[:40])
            amount_micro = cells.amount_micro(row.fields["amount"], mark)
            if amount_micro <= 0:
                raise Invalid(_("%r is not an amount of yuan above zero.") % row.fields["amount"])
            owner = owners[named[0]].find(row.fields[named[0]])
            paid_on = cells.day(row.fields.get("date", ""))
            payments.append(Payment(row.number, owner, amount_micro, _reference(row), paid_on, _note(row)))
    return payments


def _without_totals(table: Table, mark: str, preview: Preview) -> list[Row]:
    """A total must be the sum of all the rows above it, or of those since the last total."""
    rows: list[Row] = []
    above = since = 0
    all_were_read = True
    for row in table.rows:
        amount_micro = None
        with suppress(Invalid):
            amount_micro = cells.amount_micro(row.fields["amount"], mark)
        label = row.fields.get("account") or row.fields.get("team") or next(filter(None, row.cells))
        if label != cells.as_typed(label) or not (total := _TOTAL.fullmatch(folded(label))):
            rows.append(row)
            above, since = above + (amount_micro or 0), since + (amount_micro or 0)
            all_were_read &= amount_micro is not None or not row.fields["amount"]
            continue
        if all_were_read and not total["part"] and amount_micro not in (None, above, since):
            raise Invalid(
                _("The total in row %(row)d is %(stated)s, but the rows above it come to %(sum)s.")
                % {"row": row.number, "stated": row.fields["amount"], "sum": yuan(above)}
            )
        preview.note(row_name(row.number), _("This is a total, so it is not credited."))
        since = since if total["part"] else 0
    return rows


def _check_is_whole(table: Table, row: Row) -> None:
    table.check_width(row)
    # Unquoted, 1,000 falls into two cells, and the second may land in an empty column.
    pair = ",".join(row.cells[table.columns["amount"] :][:2])
    split = re.fullmatch(r"\D?\d{1,3},(\d{3})(\.\d+)?", pair)
    if split and type(row.cells[0]) is str and (len(row.cells) > len(table.header) or split[1] == "000" or split[2]):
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


class _Owners:
    """The accounts or teams that some rows could mean."""

    def __init__(self, model: type[Account] | type[Team], rows: Iterable[Row]) -> None:
        self.is_team = model is Team
        written = {row.fields.get("team" if self.is_team else "account", "") for row in rows}
        ids = {str(id) for id in written | set(map(cells.as_typed, written)) if id.isprintable()}
        numbers = {cells.as_excel_leaves(id) for id in ids if id[:1].isdigit()}
        self.alike: dict[str, list[str]] = defaultdict(list)
        for id in model.objects.filter(pk__regex=r"^[0-9]+$").values_list("pk", flat=True) if numbers else ():
            if (left := cells.as_excel_leaves(id)) in numbers:
                self.alike[left].append(id)
                ids.add(id)
        self.by_id: dict[str, Owner] = dict(model.objects.in_bulk(ids))

    def find(self, cell: str) -> Owner:
        id = cell if cell in self.by_id else cells.as_typed(cell)
        left = cells.as_excel_leaves(id)
        may_be_rewritten = not id.startswith("0") and (id == left or not id.isdigit())
        if id in self.by_id and (isinstance(id, Text) or not may_be_rewritten):
            return self.by_id[id]
        meant = sorted({*(self.alike.get(left, ()) if may_be_rewritten else ()), *self.by_id.keys() & {id}})
        if len(meant) > 1 or (meant and meant != [id] and len(left) > cells.EXCEL_DIGITS):
            raise Invalid(
                _("Excel may have changed the id %(id)s, which could be %(ids)s. Write it after an apostrophe.")
                % {"id": id, "ids": " / ".join(meant)}
            )
        if meant:
            return self.by_id[meant[0]]
        cells.check_has_its_digits(id)
        raise Invalid((_("No team has the id %r.") if self.is_team else _("No account has the id %r.")) % id[:200])
