import io

import pytest
from django.core.management import CommandError, call_command

from billing.audit_checks import CHECKS as BILLING_CHECKS
from billing.tasks import nightly_audit
from ledger.audit import CHECKS as LEDGER_CHECKS
from ledger.models import Event
from tests.conftest import empty_tables, without_triggers
from tests.site import at_once

CHECKS = LEDGER_CHECKS | BILLING_CHECKS
CORRUPTIONS = [
    "UPDATE ledger_wallet SET owed_micro = owed_micro + 1",
    "UPDATE ledger_transfer SET system_account = 'revenue' WHERE kind = 'topup'",
    "UPDATE ledger_credit SET amount_micro = amount_micro + 1",
    "UPDATE ledger_credit SET lapsed_micro = 1",
    "UPDATE ledger_credit SET top_up_id = 0",
    "UPDATE billing_call SET paid_team_micro = paid_personal_micro, paid_personal_micro = paid_team_micro",
    "UPDATE billing_call SET paid_credit_micro = 1",
    "DELETE FROM billing_amendment",
    "UPDATE billing_call SET cost_lines = 'call 1 0.5'",
    "UPDATE billing_amendment SET returned_micro = returned_micro + 1",
    "UPDATE billing_correction SET returned_micro = 1",
    "DELETE FROM ledger_event WHERE type = 'billing.overdraw'",
    "UPDATE rebates_earning SET earned_micro = 0",
    "INSERT INTO rebates_payable VALUES ('bob', 1)",
    "UPDATE wallets_meter SET month_micro = 0",
    "UPDATE billing_dailytotal SET counters = '{}'",
    "UPDATE billing_teamtotal SET has_key = NOT has_key, team = ''",
    "DELETE FROM billing_sitetotal",
]


@pytest.fixture
def used(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1", "topup_bonuses": [{"from": "2", "amount": "0.25"}]})
    key = site.key(site.account("alice", team=site.team("acme", "1"), inviter=site.account("bob")))
    site.top_up("2", account="alice", bonus=True)
    site.refund(site.spend("alice", 150)["request_id"])
    site.spend("alice", 800, key_id=key["id"])
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "0.005"}})
    site.correct(model="cent")
    site.catch_up()
    return site


@pytest.mark.parametrize(("corruption", "rule"), list(zip(CORRUPTIONS, CHECKS, strict=True)))
def test_each_check_can_fail(used, corruption, rule):
    assert used.audit() == []
    without_triggers(corruption)
    assert rule in used.audit()
    empty_tables()


def test_a_corrupt_balance_fails_the_command_and_the_nightly_run(used):
    printed = io.StringIO()
    call_command("audit", stdout=printed)
    nightly_audit()
    without_triggers("UPDATE ledger_wallet SET balance_micro = 7 WHERE balance_micro > 0")
    with pytest.raises(CommandError, match="wrong in 2 places"):
        call_command("audit", stdout=printed)
    assert "balance=0.000007 transfers=0.300000" in printed.getvalue()
    nightly_audit()
    [failure] = Event.objects.filter(type="audit.failed")
    assert next(iter(CHECKS)) in failure.detail
    empty_tables()


def test_the_audit_is_clean_while_traffic_runs(used):
    used.top_up("9", team="acme")
    jobs = [used.audit, used.catch_up, *[lambda: used.refund(used.spend("alice")["request_id"]) and None] * 8] * 5
    assert not any(at_once(lambda job: job(), jobs))
