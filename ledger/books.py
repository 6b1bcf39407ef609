"""The one place where money moves: lock wallets, post transfers, save."""

from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from common import db
from common.errors import InsufficientBalance, Invalid
from ledger.models import SYSTEM_ACCOUNTS, Transfer
from ledger.money import MICRO, format_yuan

MAX_BALANCE_MICRO = 10**12 * MICRO  # leaves a bigint room for any refund or rebate on top

# In id order, so that two transactions can never each hold a wallet that the other wants.
LOCK_WALLETS = "SELECT id, balance_micro FROM ledger_wallet WHERE id = ANY(%s::bigint[]) ORDER BY id FOR NO KEY UPDATE"
_TransferRow: Any = db.row_type(Transfer)
_INSERT_TRANSFERS = db.insert_sql(Transfer, omit=("id", "created_at"))
_SET_BALANCES = """
    UPDATE ledger_wallet SET balance_micro = new.balance_micro
    FROM json_populate_recordset(NULL::ledger_wallet, %s::json) new WHERE ledger_wallet.id = new.id
"""


class Books:
    """Some wallets, locked until the transaction ends."""

    def __init__(self, wallet_ids: Collection[int]) -> None:
        if transaction.get_autocommit():
            raise transaction.TransactionManagementError("Wallets can only be locked inside a transaction.")
        self.balances: dict[int, int] = dict(db.run(LOCK_WALLETS, [db.array(wallet_ids)])) if wallet_ids else {}
        self._transfers: list[Transfer] = []

    def post(
        self,
        wallet_id: int,
        kind: str,
        amount_micro: int,
        call_id: int | None = None,
        *,
        via: str = "",
        reference: str = "",
        note: str = "",
        actor: str = "",
    ) -> None:
        """Move money into a wallet, or out of it if the amount is negative. Nothing is stored until `save`."""
        balance = self.balances[wallet_id] + amount_micro
        if balance < 0:
            raise InsufficientBalance(
                _("The wallet holds only %s yuan.") % format_yuan(self.balances[wallet_id]), "amount"
            )
        if reference and amount_micro > 0 and balance > MAX_BALANCE_MICRO:
            raise Invalid(_("A wallet can hold at most 10^12 yuan."), "amount")
        self.balances[wallet_id] = balance
        self._transfers.append(
            _TransferRow(
                wallet_id=wallet_id,
                amount_micro=amount_micro,
                balance_micro=balance,
                call_id=call_id,
                kind=kind,
                system_account=SYSTEM_ACCOUNTS[kind],
                via=via or None,
                reference=reference or None,
                note=note or None,
                actor=actor or None,
            )
        )

    def save(self, *with_them: db.Write) -> None:
        """Store the transfers and the new balances, and in the same statement the caller's own rows."""
        moved = {transfer.wallet_id for transfer in self._transfers}
        balances = [{"id": wallet_id, "balance_micro": self.balances[wallet_id]} for wallet_id in moved]
        db.write_together([db.Write(_SET_BALANCES, balances), db.Write(_INSERT_TRANSFERS, self._transfers), *with_them])
        self._transfers = []
