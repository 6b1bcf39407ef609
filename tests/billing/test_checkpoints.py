import random
import threading
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction

from accounts.models import Account
from billing.checkpoints import building
from billing.checkpoints.audit import CHECKS
from billing.checkpoints.models import SITE, Checkpoint, Span
from billing.checkpoints.reading import balances_at, counted_until, totals_at
from common import db
from ledger.models import Transfer
from tests.conftest import without_triggers
from tests.site import pass_time
from wallets.topups import top_up

EVER = datetime(2100, 1, 1, tzinfo=UTC)


def wallet(account):
    return Account.objects.get(pk=account).wallet_id


def count():
    building.catch_up(margin=timedelta(0))


def test_totals_at_any_instant_are_the_ledgers_however_far_the_worker_has_got(site, settings):
    chance = random.Random(14)
    accounts = [site.account(name, "50") for name in ("ann", "bob")]
    for _ in range(12):
        site.spend(chance.choice(accounts), chance.randint(1, 99))
        pass_time(timedelta(minutes=chance.choice([1, 7, 400, 1500])))
    transfers = list(Transfer.objects.all())
    moments = [each.created_at + timedelta(seconds=shift) for each in transfers for shift in (0, 1, 50_000)]

    def check():
        for moment in moments:
            cash = Counter()
            for each in transfers:
                cash[each.wallet_id] += each.amount_micro * (each.created_at < moment)
            assert totals_at(moment)["cash"] == cash.total()
            assert totals_at(moment, wallet("ann"))["cash"] == cash[wallet("ann")]
            assert {each.wallet_id: each.cash_micro for each in balances_at(moment)} == +cash

    check()
    for _ in range(3):
        building.catch_up(seconds=0)
    assert transfers[0].created_at < counted_until() < db.now() - timedelta(days=1)
    check()
    settings.TIME_ZONE = "Asia/Kathmandu"
    count()
    check()


def test_a_transaction_that_commits_late_is_counted(site):
    site.account("late")
    site.account("prompt", "1")
    posted, may_commit = threading.Event(), threading.Event()

    def post_slowly():
        with transaction.atomic():
            top_up(Account.objects.get(pk="late"), 7_000_000, "slow", "tests")
            posted.set()
            may_commit.wait(30)
        connection.close()

    slow = threading.Thread(target=post_slowly)
    slow.start()
    posted.wait(30)
    site.top_up("2", account="prompt")
    count()
    assert totals_at(EVER)["cash"] == 3_000_000
    may_commit.set()
    slow.join()
    assert totals_at(EVER)["cash"] == 10_000_000
    count()
    assert totals_at(counted_until())["cash"] == 10_000_000


def test_a_day_that_has_been_counted_needs_no_call_or_transfer(site):
    site.spend(site.account("ann", "1"), 150)
    pass_time(timedelta(days=2))
    count()
    midnight = Span.objects.latest("start").start
    expected = {"cash:topups:manual": 1_000_000, "cash:charges": -1_000_000, "cost": 1_500_000, "overdraw": 500_000}
    with transaction.atomic():
        without_triggers("DELETE FROM billing_call; DELETE FROM ledger_transfer")
        assert totals_at(midnight) == totals_at(midnight, wallet("ann")) == Counter(expected)
        transaction.set_rollback(True)


def test_a_busy_wallet_has_one_checkpoint_a_day(site):
    site.account("ann", "1")
    for _ in range(3):
        site.spend("ann")
        count()
    [checkpoint] = Checkpoint.objects.exclude(wallet_id=SITE)
    assert checkpoint.sums["cash"] == 970_000


@pytest.mark.parametrize(
    ("whose", "heading", "broken"),
    [("<>", "cost", [0, 3, 4]), ("=", "cash", [0, 3]), ("<>", "cash", [0, 1, 3]), ("<>", "rebates_earned", [0, 2, 3])],
)
def test_the_audit_finds_a_wrong_checkpoint_and_a_rebuild_mends_it(site, whose, heading, broken):
    site.spend(site.account("ann", "1"))
    count()
    without_triggers(
        f"""UPDATE checkpoints_checkpoint SET sums = sums || '{{"{heading}": 5}}' WHERE wallet_id {whose} 0"""
    )
    assert site.audit() == [list(CHECKS)[number] for number in broken]
    call_command("rebuild_totals")
    assert site.audit() == []
