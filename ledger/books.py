"""The one place where money moves: lock wallets, post transfers, save."""

from collections.abc import Collection

from django.db import transaction
from django.utils.translation import gettext as _

from common import db
from common.errors import InsufficientBalance, Invalid
from ledger.models import ADVANCES, CODES, CREDITS, SYSTEM_ACCOUNTS, VIA_CODE, Kind, Transfer
from ledger.money import MICRO, format_yuan

MAX_BALANCE_MICRO = 10**12 * MICRO  # leaves a bigint room for any refund or rebate on top

# In id order, so that two transactions can never each hold a wallet that the other wants.
LOCK_WALLETS = """
    SELECT id, balance_micro, credit_micro, owed_micro FROM ledger_wallet WHERE id = ANY(%s::bigint[])
    ORDER BY id FOR NO KEY UPDATE
"""


class Balances(db.Row):
    id: int
    balance_micro: int
    credit_micro: int
    owed_micro: int


class _TransferRow(db.Row):
    wallet_id: int
    kind: str
    system_account: str
    amount_micro: int
    balance_micro: int
    credit_balance_micro: int | None
    call_id: int | None
    credit_id: int | None = None
    credit_micro: int | None = None
    owed_micro: int | None = None
    via: str = ""
    reference: str = ""
    note: str = ""
    actor: str = ""


class _CreditChange(db.Row):
    id: int
    remaining_micro: int = 0
    lapsed_micro: int = 0


_INSERT_TRANSFERS = db.insert_sql(Transfer, _TransferRow)
_SET_BALANCES = """
    UPDATE ledger_wallet
    SET balance_micro = new.balance_micro, credit_micro = new.credit_micro, owed_micro = new.owed_micro
    FROM json_populate_recordset(NULL::ledger_wallet, %s::json) new WHERE ledger_wallet.id = new.id
"""
_CHANGE_CREDITS = """
    UPDATE ledger_credit SET remaining_micro = ledger_credit.remaining_micro + coalesce(change.remaining_micro, 0),
        lapsed_micro = ledger_credit.lapsed_micro + coalesce(change.lapsed_micro, 0)
    FROM json_to_recordset(%s::json) change (id bigint, remaining_micro bigint, lapsed_micro bigint)
    WHERE ledger_credit.id = change.id
"""
_LAPSE = Kind.LAPSE.value


class Books:
    """Some wallets, locked until the transaction ends. Nothing that is posted is stored until `save`."""

    def __init__(self, wallet_ids: Collection[int]) -> None:
        if transaction.get_autocommit():
            raise transaction.TransactionManagementError("Wallets can only be locked inside a transaction.")
        locked = db.run(LOCK_WALLETS, [db.array(wallet_ids)]) if wallet_ids else []
        self.balances = {row[0]: Balances(*row) for row in locked}
        self._transfers: list[_TransferRow] = []
        self._credits: dict[int, _CreditChange] = {}

    def post(
        self,
        wallet_id: int,
        kind: str,
        amount_micro: int,
        call_id: int | None = None,
        *,
        owed_micro: int = 0,
        via: str = "",
        reference: str = "",
        note: str = "",
        actor: str = "",
    ) -> None:
        """Move cash into a wallet, or out of it if the amount is negative. `owed_micro` is added to what it owes."""
        wallet = self.balances[wallet_id]
        balance = wallet.balance_micro + amount_micro
        if balance < 0:
            raise InsufficientBalance(_("The wallet holds only %s yuan.") % format_yuan(wallet.balance_micro), "amount")
        if reference and amount_micro > 0 and max(balance, wallet.owed_micro + owed_micro) > MAX_BALANCE_MICRO:
            raise Invalid(_("A wallet can hold at most 10^12 yuan."), "amount")
        if wallet.owed_micro + owed_micro < 0:
            raise Invalid(_("Only %s yuan is owed.") % format_yuan(wallet.owed_micro), "amount")
        wallet.balance_micro = balance
        wallet.owed_micro += owed_micro
        system_account = ADVANCES if owed_micro > 0 else CODES if via == VIA_CODE else SYSTEM_ACCOUNTS[kind]
        self._transfers.append(
            _TransferRow(
                wallet_id,
                kind,
                system_account,
                amount_micro,
                balance,
                wallet.credit_micro or None,
                call_id,
                owed_micro=owed_micro or None,
                via=via,
                reference=reference,
                note=note,
                actor=actor,
            )
        )

    def post_credit(
        self,
        wallet_id: int,
        credit_id: int,
        kind: str,
        micro: int,
        call_id: int | None = None,
        *,
        note: str = "",
        actor: str = "",
    ) -> None:
        """Move money into one of a wallet's credits, or out of it. The database refuses more than the credit has."""
        wallet = self.balances[wallet_id]
        wallet.credit_micro += micro
        change = self._credits.setdefault(credit_id, _CreditChange(credit_id))
        change.remaining_micro += micro
        if kind == _LAPSE:
            change.lapsed_micro -= micro
        self._transfers.append(
            _TransferRow(
                wallet_id,
                kind,
                CREDITS,
                0,
                wallet.balance_micro,
                wallet.credit_micro or None,
                call_id,
                credit_id,
                micro,
                note=note,
                actor=actor,
            )
        )

    def save(self, *with_them: db.Write) -> None:
        """Store the transfers and the new balances, and in the same statement the caller's own rows."""
        moved = {transfer.wallet_id for transfer in self._transfers}
        db.write_together(
            [
                db.Write(_SET_BALANCES, [self.balances[wallet_id] for wallet_id in moved]),
                db.Write(_CHANGE_CREDITS, list(self._credits.values())),
                db.Write(_INSERT_TRANSFERS, self._transfers),
                *with_them,
            ]
        )
        self._transfers, self._credits = [], {}
