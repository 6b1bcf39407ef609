import pytest
from django.db import DatabaseError, connection, transaction

from ledger.books import Books


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE ledger_transfer SET amount_micro = 5",
        "DELETE FROM ledger_transfer",
        "TRUNCATE ledger_transfer",
        "UPDATE ledger_wallet SET balance_micro = -1",
        "DELETE FROM ledger_wallet",
        "UPDATE ledger_event SET actor = 'someone else'",
        "DELETE FROM ledger_event",
        "UPDATE billing_call SET due_micro = due_micro + 1",
        "TRUNCATE billing_call CASCADE",
        "UPDATE pricing_priceversion SET fields = '{}'",
        "UPDATE wallets_account SET inviter_id = id",
        "UPDATE wallets_account SET inviter_id = NULL",
        "INSERT INTO ledger_transfer (wallet_id, amount_micro, balance_micro, kind, system_account, via, reference,"
        " note, actor) VALUES (1, 5, 5, 'charge', 'revenue', '', '', '', '')",
    ],
)
def test_the_database_refuses_raw_sql_that_would_break_the_books(site, sql):
    site.spend(site.account("alice", "1", inviter=site.account("bob")))
    with pytest.raises(DatabaseError, match=r"refuses|Cannot update|violates check"), connection.cursor() as cursor:
        cursor.execute(sql)


def test_wallets_cannot_be_locked_outside_a_transaction(books):
    with pytest.raises(transaction.TransactionManagementError):
        Books([1])
