import re
from decimal import Decimal

import pytest

from accounts.models import Account, ApiKey, Token
from ledger.models import Event, Transfer
from ledger.templatetags.money import money, yuan
from tests.backoffice.staff import Form, errors_of, staff, text_of
from tests.site import at_once

ALICE = "/admin/accounts/account/alice/"


def test_amounts_read_as_yuan_with_every_decimal_that_counts():
    shown = [yuan(micro) for micro in (0, 1, 12_400, -1_234_500_000, None)]
    assert shown == ["¥0.00", "¥0.000001", "¥0.0124", "-¥1,234.50", "—"]
    assert [yuan(5_000, 2), yuan(-4_999, 2), money("0.00000025")] == ["¥0.01", "¥0.00", "¥0.00000025"]


@pytest.mark.parametrize("kind", ["account", "team"])
def test_a_top_up_form_sent_many_times_at_once_credits_once(site, root, kind):
    getattr(site, kind)("acme")
    form = Form(root, f"/admin/accounts/{kind}/acme/topup/")
    confirmed, in_another_tab = form.previewed(amount="12.5"), form.previewed(amount="12.5")
    at_once(lambda tab: root.post(form.url, tab.values), [confirmed, in_another_tab] * 2)
    assert "acted on once" in confirmed.save().text
    assert "was not posted again" in form.save(amount="12.5").text
    assert site.balance("acme", kind) == Decimal("12.5")
    Form(root, form.url).save(amount="12.5")
    assert site.balance("acme", kind) == 25


@pytest.mark.parametrize(
    ("page", "typed", "shown"), [("topup", "100。50", "¥100.50"), ("adjust", "－１。５", "-¥1.50")]
)
def test_money_moves_only_once_its_amount_and_the_new_balance_are_confirmed(site, root, page, typed, shown):
    site.account("alice", "10")
    after = 10 + Decimal(shown.replace("¥", ""))
    asked = Form(root, f"{ALICE}{page}/").previewed(amount=typed, reason="typo")
    assert f"Amount {shown} alice New balance ¥{after}" in text_of(asked.response)
    assert "New balance ¥17.00" in text_of(asked.previewed(amount="7").response)  # another amount is asked anew
    assert site.balance("alice") == 10
    asked.save()
    assert site.balance("alice") == after


@pytest.mark.parametrize("spelling", ["bk001", "ＢＫ００１", "BK 001", "BK\u3000001\u200b", "BK001"])
def test_a_typed_reference_in_another_spelling_is_held_back_but_the_apis_is_exact(site, root, spelling):
    site.account("alice")
    site.top_up("600", account=site.account("bob"), reference="BK001")
    [error] = errors_of(Form(root, f"{ALICE}topup/").send(amount="600", reference=spelling))
    assert "¥600.00 to bob" in error and "“BK001”" in error
    assert "Total ¥600.00" in text_of(root.get("/admin/ledger/transfer/", {"reference": spelling}))
    site.top_up("1", account="alice", reference="bk001")
    assert site.balance("alice") == 1


def test_spellings_of_one_reference_confirmed_at_once_credit_once(site, root):
    spellings = ["ＢＫ　１", "bk1", "BK1", "B K1", "Bk1", "bK1"]
    tabs = [
        Form(root, f"/admin/accounts/account/{site.account(f'a{n}')}/topup/").previewed(amount="5", reference=spelling)
        for n, spelling in enumerate(spellings)
    ]
    at_once(lambda tab: root.post(tab.url, tab.values), tabs)
    assert Transfer.objects.count() == 1


def test_a_wrong_amount_is_named_and_moves_nothing(site, root):
    site.account("alice")
    form = Form(root, f"{ALICE}topup/")
    causes = {"0": "above zero", "-1": "above zero", "0.0000001": "6 decimals", "1e99999": "at most", "NaN": "a number"}
    for amount, cause in causes.items():
        assert cause in errors_of(form.send(amount=amount))[0]
    assert not Transfer.objects.exists()


def test_an_adjustment_has_a_reason_and_an_author_and_stops_at_zero(site):
    site.account("alice", "10")
    form = Form(staff("finance"), f"{ALICE}adjust/")
    assert errors_of(form.send(amount="-3", reason=" ")) == ["This field is required."]
    assert errors_of(form.send(amount="-11", reason="typo")) == ["The wallet holds only 10.000000 yuan."]
    form.save(amount="-3", reason="typo")
    form.save(amount="-3", reason="typo")
    assert site.balance("alice") == 7
    assert Transfer.objects.values_list("note", "actor").get(kind="adjustment") == ("typo", "finance")


def test_a_stale_form_undoes_nothing(site, root):
    site.account("alice", "10", email="old@example.com", team=site.team("acme"), team_cap="5")
    details, team = Form(root, f"{ALICE}edit/"), Form(root, f"{ALICE}team/")
    site.ok("PATCH", "/accounts/alice", {"email": "new@example.com", "team_cap": "2", "suspended": True})
    site.spend("alice", 300)
    assert errors_of(details.send(name="Alice", inviter_id="nobody"))
    details.save(name="Alice")
    team.save(pay_from="personal")
    alice = Account.objects.get()
    assert (alice.name, alice.pay_from) == ("Alice", "personal")
    assert (alice.email, alice.team_cap_micro, alice.suspended) == ("new@example.com", 2_000_000, True)
    assert site.balance("alice") == 7


def test_a_stale_key_form_keeps_a_newer_expiry(site, root):
    key = site.key(site.account("alice"), expires_at="2999-01-01T00:00:30.5Z", cap="5")["id"]
    form = Form(root, f"/admin/accounts/apikey/{key}/edit/")
    site.ok("PATCH", f"/keys/{key}", {"expires_at": "2998-01-01T00:00:00Z"})
    form.save(cap_micro="")
    assert ApiKey.objects.values_list("expires_at__year", "cap_micro").get() == (2998, None)


def test_an_account_is_made_put_in_a_team_capped_and_suspended(site, root):
    Form(root, "/admin/accounts/team/add/").save(id="acme")
    Form(root, "/admin/accounts/account/add/").save(id="alice")
    assert "taken" in errors_of(Form(root, "/admin/accounts/account/add/").send(id="alice"))[0]
    site.top_up("10", team="acme")
    Form(root, f"{ALICE}team/").save(team_id="acme", team_cap_micro="1.5")
    assert site.available("alice") == Decimal("1.5")
    Form(root, f"{ALICE}suspend/").save()
    assert site.authorize("alice").status_code == 403
    Form(root, f"{ALICE}resume/").save()
    assert site.authorize("alice").status_code == 200
    assert "Cap on the team wallet — → ¥1.50" in text_of(root.get("/admin/ledger/event/?account=alice"))


@pytest.mark.parametrize(
    ("add", "model", "route"), [(f"{ALICE}key/", ApiKey, "/me"), ("/admin/accounts/token/add/", Token, "/site")]
)
def test_a_secret_is_shown_once_and_works_until_revoked(site, root, add, model, route):
    site.account("alice")
    secret = re.search(r'zf-secret">(.*?)<', Form(root, add).save(name="new", role="operator").text)[1]
    page = f"/admin/accounts/{model._meta.model_name}/{model.objects.get(name='new').pk}/"
    assert secret not in root.get(f"{page}change/").text + str(Event.objects.values()[::1]) + str(root.cookies)
    assert site.send("GET", route, token=secret).status_code == 200
    Form(root, f"{page}revoke/").save()
    assert site.send("GET", route, token=secret).status_code == 401


def test_a_call_is_refunded_in_parts_and_a_stale_form_returns_no_more(site, root):
    site.give("0.1", account=site.account("alice", "1"))
    site.spend("alice", 30, request_id="a/b c")
    first, rest, stale = (Form(root, "/admin/billing/call/a_2Fb c/refund/") for _ in range(3))
    preview = first.previewed(amount="0.25", reason="cut short")
    assert "alice · cash ¥0.20 alice · credit ¥0.05" in text_of(preview.response)
    assert "Refunded ¥0.25" in preview.save().text
    assert "Refunded ¥0.30" in rest.save(reason="all of it").text
    assert "Nothing of this call is left to refund." in stale.send(reason="again").text
    assert site.funds("alice") == (1, Decimal("0.1"))


def test_overdraws_are_totalled_reviewed_and_exported(site):
    support, queue = staff("support"), "/admin/ledger/event/overdraws/"
    for account, cents in (site.account("alice"), 10), ("alice", 20), (site.account("bob"), 5):
        site.spend(account, cents, 402)
    assert "Total ¥0.35 Calls 3 Account Calls Overdraw alice 2 ¥0.30 bob 1 ¥0.05" in text_of(support.get(queue))
    assert "Overdraw cent 2 ¥0.30" in text_of(support.get(queue, {"account": "alice", "group_by": "model"}))
    first, _, bobs = Event.objects.filter(type="billing.overdraw").order_by("id")

    support.post(queue, {"ids": [bobs.pk], "note": "known"})
    review_all = Form(support, "/admin/ledger/event/review_all/?account=alice").previewed(note="the rest")
    assert "Account alice" in text_of(review_all.response) and "Calls 2 Total ¥0.30" in text_of(review_all.response)
    site.spend("alice", 1, 402, request_id="unseen")
    review_all.save()

    notes = Event.objects.filter(type=first.type).order_by("id").values_list("reviewed_by", "review_note")
    assert list(notes) == [("support", "the rest"), ("support", "the rest"), ("support", "known"), ("", "")]
    exported = support.get(f"{queue}csv/").getvalue().decode().splitlines()
    assert len(exported) == 2 and "unseen" in exported[1]


def test_reports_group_convert_and_export(site, root):
    site.spend(site.account("alice", "20"), 700)
    site.spend(site.account("bob", "20", team=site.team("acme")), 1400)
    site.catch_up()
    report, query = "/admin/billing/dailytotal/", {"group_by": "account", "currency": "USD"}
    assert "No USD exchange rate" in errors_of(root.get(report, query))[0]
    Form(root, "/admin/pricing/exchangerate/add/").save(day="2020-01-01", usd_cny="7")
    shown = text_of(root.get(report, query))
    assert "Charged $3.00" in shown and "alice 1 $1.00" in shown and "bob 1 $2.00" in shown
    assert "acme 1 ¥14.00" in text_of(root.get(report, {"group_by": "team"}))
    assert "Calls 2 Charged ¥21.00" in text_of(root.get(report, {"model": "cent"}))
    for unused in "card", "no such model":
        assert "Nothing to show." in text_of(root.get(report, {"model": unused}))
    assert "bob,1,2.000000" in root.get(f"{report}csv/", query).getvalue().decode()


def test_a_statement_adds_up_for_any_period(site, root):
    site.spend(site.account("alice", "5"), 120)
    assert "Opening balance ¥0.00 Net change ¥3.80 Closing balance ¥3.80" in text_of(root.get(f"{ALICE}statement/"))
    assert "Totals Top-up ¥5.00 Charge -¥1.20" in text_of(root.get(f"{ALICE}statement/"))
    later = {"since": "2999-01-01"}
    assert "Opening balance ¥3.80 Net change ¥0.00" in text_of(root.get(f"{ALICE}statement/", later))
    assert "charge,-1.200000,3.800000" in root.get(f"{ALICE}statement/csv/").getvalue().decode()
    assert "Total ¥5.00" in text_of(root.get("/admin/ledger/transfer/", {"account": "alice"}))


@pytest.mark.parametrize("most_read", [500, 1])
def test_the_call_log_totals_what_matches_and_names_the_wallet_that_paid(site, root, monkeypatch, most_read):
    monkeypatch.setattr("backoffice.calls.sums.MOST_CALLS_READ", most_read)
    site.account("alice", "5", team=site.team("acme", "1"))
    site.spend("alice", 150)
    site.refund(site.spend("alice", 20)["request_id"])
    site.spend(site.account("bob", "5"), 7)
    site.catch_up()
    page = text_of(root.get("/admin/billing/call/", {"account": "alice", "model": "cent", "since": "2020-01-01"}))
    assert re.search("Calls 2 .*Charged ¥1.70 Refunded ¥0.20", page)
    assert "¥1.50 Team wallet acme + Personal wallet" in page and "¥0.20 Personal wallet" in page
