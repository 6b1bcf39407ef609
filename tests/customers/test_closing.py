import re
import subprocess

import pytest
from django.db import connection
from django.db.utils import DatabaseError
from django.test import Client

from backoffice.base import url_of
from ledger.models import Event, Transfer
from notices.tasks import find_notices
from tests.backoffice.staff import Form, errors_of, staff, text_of
from tests.console.pages import text
from tests.console.signin import link_path, signed_in
from tests.customers.mailbox import PASSWORD, delivered, link_in, sign_up_and_confirm, signs_in
from tests.site import fresh

REASON = {"reason": "asked to"}


def pay_out(site, amount, note="by bank"):
    site.ok("POST", "/payouts", {"account": "alice", "amount": amount, "reference": fresh(), "note": note})


def dump():
    database = connection.settings_dict
    where = {"host": "HOST", "port": "PORT", "user": "USER", "password": "PASSWORD", "dbname": "NAME"}
    target = " ".join(f"{name}='{database[key]}'" for name, key in where.items() if database[key])
    return subprocess.run(["pg_dump", "--data-only", target], capture_output=True, text=True, check=True).stdout


def test_a_dump_has_none_of_a_closed_accounts_details_and_all_of_its_money(site, sink):
    site.ok("PATCH", "/site", {"signup_open": True, "signup_gift": "1"})
    alice = sign_up_and_confirm(sink, "alice", "first.private@example.com")
    for name in "Former Private", "欧阳娜娜":
        alice.post("/console/settings", {"form": "profile", "name": name})
    for address in "Second.Private@example.com", "waiting.private@example.com":
        alice.post("/console/settings", {"form": "email", "email": address, "current": PASSWORD})
        if address.startswith("Second"):
            alice.post(link_in(*delivered(sink)))
    key = site.key("alice", name="Private laptop", addresses=["203.0.113.77"])
    site.ok("PATCH", f"/keys/{key['id']}", {"cap": "9", "addresses": ["203.0.113.78"]})
    site.ok("POST", "/topups", {"account": "alice", "amount": "10", "reference": "BK1", "note": "欧阳娜娜的转账"})
    site.ok("POST", "/credits", {"account": "alice", "amount": "1", "reference": "c", "note": "for former private"})
    site.team("studio", "1", owner="alice")
    for owner in {"account": "alice"}, {"team": "studio"}:
        site.ok("PUT", "/balance-alerts", owner | {"threshold": "0.9" if "team" in owner else "9.5"})
    call = site.spend("alice", 400)
    site.ok("POST", f"/calls/{call['request_id']}/refund", {"reason": "second.private@example.com complained"})
    find_notices()
    Client().post("/console/forgot-password", {"email": "SECOND.private@example.com"})
    assert len(delivered(sink)) == 5
    site.ok("PATCH", "/teams/studio", {"owner": site.account("bob", name="Bob Stays", email="bob@example.com")})
    pay_out(site, "10", note="to 欧阳娜娜")
    amounts = list(Transfer.objects.order_by("id").values_list("id", "amount_micro", "balance_micro", "reference"))

    def details_in(dumped):
        return set(re.findall(r"(?i)\S*\bprivate\b\S*|欧阳娜娜|203\.0\.113", dumped))

    assert len(details_in(dump())) > 5
    site.ok("POST", "/accounts/alice/close", {"reason": "欧阳娜娜 asked"})

    after = dump()
    assert details_in(after) == set()
    assert all(kept in after for kept in ("Bob Stays", "bob@example.com", "***的转账", "*** asked"))
    now = Transfer.objects.order_by("id").values_list("id", "amount_micro", "balance_micro", "reference")
    assert list(now[: len(amounts)]) == amounts
    with pytest.raises(DatabaseError):
        Transfer.objects.update(note="")


def test_closing_ends_all_access_for_good_but_a_call_in_flight_still_settles(site):
    site.account("alice", team=site.team("studio", "5"))
    key, session, link = site.key("alice")["key"], signed_in("alice"), link_path("alice")
    site.ok("POST", "/credits", {"account": "alice", "amount": "1", "reference": "c"})
    code = site.ok("GET", "/invitation?account=alice")["invite_code"]
    assert site.authorize("alice", request_id="flying", hold="1").status_code == 200

    closed = site.ok("POST", "/accounts/alice/close", REASON)

    assert closed["closed_at"] and (closed["team"], closed["credit"]) == (None, "0.000000")
    assert site.ok("POST", "/accounts/alice/close", REASON) == closed
    assert Event.objects.filter(type="account.closed").count() == 1
    assert site.send("GET", "/me", token=key).status_code == 401
    assert site.authorize("alice").status_code == 403
    assert (session.get("/console/").status_code, Client().post(link).status_code) == (302, 404)
    assert site.spend("alice", request_id="flying")["paid"]["team"] == "0.010000"
    assert site.refused("POST", "/invitation/accept", {"account": site.account("bob"), "invite_code": code})[0] == 400
    for method, path, body in [
        ("PATCH", "/accounts/alice", {"suspended": False}),
        ("PATCH", "/accounts/alice", {"name": "Alice"}),
        ("PATCH", "/teams/studio", {"owner": "alice"}),
        ("POST", "/accounts/alice/keys", {"name": "new"}),
        ("POST", "/sign-in-links", {"account": "alice"}),
        ("POST", "/accounts", {"id": "alice"}),
    ]:
        assert site.refused(method, path, body)[0] == 409, (path, body)


def test_a_closed_inviter_earns_no_more_rebates(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    site.account("bob", "5", inviter=site.account("alice"))
    site.ok("POST", "/accounts/alice/close", REASON)

    site.spend("bob", 100)
    site.catch_up()

    assert site.balance("alice") == 0


def test_cash_debt_and_a_team_must_be_dealt_with_first(site):
    def refusal():
        response = site.send("POST", "/accounts/alice/close", REASON)
        assert response.status_code == 409
        return response.json()["error"]["message"]

    site.team("studio", owner=site.account("alice", "3", name="Alice"))
    site.ok("POST", "/topups", {"account": "alice", "amount": "2", "reference": "lent", "on_credit": True})
    assert all(cause in refusal() for cause in ("holds ¥5.00", "owes ¥2.00", "the team studio"))
    assert site.ok("GET", "/accounts/alice")["name"] == "Alice"

    site.ok("POST", "/repayments", {"account": "alice", "amount": "2", "reference": "back"})
    site.ok("PATCH", "/teams/studio", {"owner": None})
    pay_out(site, "5")
    assert site.refused("POST", "/accounts/alice/close", {"reason": " "}) == (400, "invalid_request", "reason")
    assert site.refused("POST", "/accounts/nobody/close", REASON)[0] == 404
    assert site.ok("POST", "/accounts/alice/close", REASON)["name"] == ""


def test_a_customer_closes_their_own_account_with_its_id_and_password(site, sink):
    site.ok("PATCH", "/site", {"signup_open": True})
    alice = sign_up_and_confirm(sink, "alice", "alice@example.com")
    site.top_up("3", account="alice")

    def close(id="alice", current=PASSWORD):
        return text(alice.post("/console/settings/close", {"id": id, "current": current}, follow=True))

    assert "still holds ¥3.00" in close()
    pay_out(site, "3")
    assert "not your account id" in close(id="bob")
    assert "not your current password" in close(current="wrong")
    assert "The account is closed. Sign in" in close()
    assert not signs_in("alice")


def test_an_operator_closes_an_account_in_the_admin_after_a_question(site):
    root, url = staff(), url_of("accounts.account", site.account("alice", "3"), "close")
    assert staff("support").post(url, REASON).status_code == 403
    assert "still holds ¥3.00" in errors_of(Form(root, url).send(REASON))[0]
    pay_out(site, "3")

    asked = Form(root, url).previewed(REASON)
    assert site.ok("GET", "/accounts/alice")["closed_at"] is None

    assert "state Closed" in text_of(asked.send()).replace("State", "state")


def test_only_someone_with_cash_is_told_to_ask_for_a_payout(site):
    site.team("lab", owner=site.account("lin"))
    client = signed_in("lin")
    assert "pays out what is left" not in client.get("/console/settings/close").text

    site.top_up("1", account="lin")
    assert "pays out what is left" in client.get("/console/settings/close").text
