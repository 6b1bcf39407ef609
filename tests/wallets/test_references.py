from django.db import connection, transaction

from wallets.references import transfers_like


def test_a_reference_is_found_in_any_spelling_by_its_index(books):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
        plan = transfers_like(["BK 001"]).explain()
    assert "transfer_by_folded_reference" in plan and "Index Cond" in plan
