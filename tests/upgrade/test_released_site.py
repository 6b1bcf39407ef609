"""A site that the released version filled is opened by this one. make_fixture.py has what is in it."""

import hashlib
import json
import re
import subprocess
from contextlib import contextmanager
from decimal import Decimal

import httpx
import pytest

from tests.runtime.installation import Installation, empty_database
from tests.upgrade.released import BACKUP, RECORD, SETTINGS, ask

RELEASED = json.loads(RECORD.read_text("utf-8"))
TOKENS = RELEASED["tokens"]
# A right whose model has a new name since, by its old name.
RENAMED_RIGHTS = {"add_refund": "add_amendment", "view_refund": "view_amendment"}
# A right counts only under the label that its model has today.
PRINT_RIGHTS = """
import json
from django.apps import apps
from django.contrib.auth.management import _get_all_permissions as of_model
from django.contrib.auth.models import User
rights = [(model._meta.app_label, name) for model in apps.get_models() for name, _ in of_model(model._meta)]
held = {user.username: [name for app, name in rights if user.has_perm(f"{app}.{name}")] for user in User.objects.all()}
print(json.dumps(held))
"""


@pytest.fixture(scope="module", params=["in place", "from a backup"])
def site(request, tmp_path_factory):
    with empty_database() as url, Installation(tmp_path_factory.mktemp("old"), DATABASE_URL=url, **SETTINGS) as site:
        site.environment["REDIS_URL"] = "redis+socket:///unused"
        if request.param == "in place":
            subprocess.run(["pg_restore", "--no-owner", "--exit-on-error", f"--dbname={url}", BACKUP], check=True)
        else:
            site.run("restore", BACKUP)
        site.operator = httpx.Client(
            base_url=f"{site.url}/api/v1", headers={"Authorization": f"Bearer {TOKENS['operator']}"}, trust_env=False
        )
        site.start("--workers", "1", command="web")
        # Asked before any test changes the site.
        site.replays = [ask(site, TOKENS["gateway"], "settle", old["call"]) for old in RELEASED["settles"]]
        site.reads = [ask(site, TOKENS[old["role"]], old["path"], old["body"]) for old in RELEASED["reads"]]
        site.books = site.api("GET", "/books")
        yield site
        site.operator.close()


def differences(new, old, where):
    """Where `new` says something else than `old` did. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old:
            yield from differences(new.get(name, "missing"), old[name], f"{where}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(new, old, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif new != old:
        yield f"{where}: {new!r} was {old!r}"


@contextmanager
def browser(site, session=None):
    cookies = {"sessionid": session} if session else None
    with httpx.Client(base_url=site.url, cookies=cookies, follow_redirects=True, timeout=30, trust_env=False) as client:
        yield client


def submit(client, page, action=None, **fields):
    """Send a form of the page with its hidden fields, as a browser does."""
    forms = re.findall(r"<form.*?</form>", client.get(page).text.partition("<main")[2], re.DOTALL)
    form = next(form for form in forms if action is None or action in form)
    hidden = dict(re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form))
    return client.post(action or page, data=hidden | fields)


def balance(site, account):
    return Decimal(site.api("GET", f"/accounts/{account}")["balance"])


def test_every_settle_replays_with_its_first_answer(site):
    pairs = zip(site.replays, RELEASED["settles"], strict=True)
    assert [each for new, old in pairs for each in differences(new, old["answer"], old["call"]["request_id"])] == []


def test_everything_reads_as_it_did_and_the_replays_charged_nothing(site):
    pairs = zip(site.reads, RELEASED["reads"], strict=True)
    assert [each for new, old in pairs for each in differences(new, old["answer"], old["path"])] == []


def test_the_books_have_each_old_row_under_its_heading(site):
    cash = {name: Decimal(amount) for name, amount in site.books["cash"]["movements"].items()}
    assert sum(cash.values()) == Decimal(site.books["cash"]["closing"])
    assert (cash["codes"], cash["opening_balances"], cash["purchases"], cash["adjustments"]) == (5, 7, -3, -1.5)
    assert site.books["topups_by_method"] == {"manual": "180.900000"}


def test_staff_keep_each_right_that_they_had_and_gain_none_that_they_lacked(site):
    now = json.loads(site.run("shell", "--no-imports", "--command", f"exec({PRINT_RIGHTS!r}, {{}})"))
    then = {
        user: {RENAMED_RIGHTS.get(name, name) for name in names} & set(now["admin"])
        for user, names in RELEASED["rights"].items()
    }
    assert {user: set(now[user]) & then["everything"] for user in then} == then
    # A right may vanish with its model, but not one that a group was using.
    for group in "support", "finance", "pricing", "夜班":
        assert len(then[group]) == len(RELEASED["rights"][group]), set(RELEASED["rights"][group]) - then[group]


def test_a_staff_session_goes_on_with_its_own_rights(site):
    with browser(site, RELEASED["sessions"]["staff"]) as staff:
        assert "老客户" in staff.get("/admin/accounts/account/").text
        assert staff.get("/admin/accounts/team/").status_code == 403


def test_a_customers_session_goes_on(site):
    with browser(site, RELEASED["sessions"]["customer"]) as alice:
        assert "laptop" in alice.get("/console/keys").text
        assert "tiered" in alice.get("/console/calls/bill?id=tiered-openai").text


def test_an_imported_password_signs_in(site):
    with browser(site) as moved:
        assert (
            submit(moved, "/console/sign-in", id="moved", password=RELEASED["moved_password"]).url.path == "/console/"
        )


def test_a_sign_in_link_and_a_team_invitation_can_still_be_used(site):
    with browser(site) as invited:
        submit(invited, RELEASED["link"])
        submit(invited, "/console/team", "/console/team/invitations/1/accept")
    account = site.api("GET", "/accounts/invited")
    assert (account["team"], account["team_cap"]) == ("studio", "7.000000")


def test_an_unpaid_order_is_credited_once_when_it_is_paid(site):
    paid = {"money": "40.00", "out_trade_no": RELEASED["order"], "pid": SETTINGS["ZHANGFANG_EPAY_PID"]}
    paid |= {"trade_no": "T1", "trade_status": "TRADE_SUCCESS"}
    signed = "&".join(f"{name}={value}" for name, value in paid.items()) + SETTINGS["ZHANGFANG_EPAY_KEY"]
    paid["sign"] = hashlib.md5(signed.encode()).hexdigest()
    with browser(site) as provider:
        assert [provider.get("/payments/epay/callback", params=paid).text for _ in range(2)] == ["success"] * 2
    assert balance(site, "invited") == 40


def test_an_unused_code_is_redeemed_and_an_old_reference_is_not_credited_again(site):
    before = balance(site, "alice")
    assert ask(site, TOKENS["customer"], "me/redeem", {"code": RELEASED["code"]})["status"] == 200
    site.api("POST", "/topups", account="alice", amount="100", reference="for alice")
    assert balance(site, "alice") == before + 5


def test_an_old_call_is_refunded_in_full_and_only_once(site):
    before, call = balance(site, "老客户"), site.api("GET", "/calls/picture")
    for request_id in "picture", "picture", "both-wallets":
        site.api("POST", f"/calls/{request_id}/refund", reason="The upstream failed.")
    assert balance(site, "老客户") - before == Decimal(call["charged"]) > 0


def test_work_left_unfinished_is_finished_and_the_books_are_right(site):
    site.api("POST", "/models", name="not-priced", prices={"per_call": "1"})
    site.operator.post("/parked-calls/settle", json={}).raise_for_status()
    assert site.api("GET", "/calls/parked")["due"] == "1.600000"
    assert site.api("POST", "/release", request_id="in-flight")["released"]
    catch_up = "import billing.tasks as b, rebates.tasks as r; b.build_daily_totals(); r.pay_rebates()"
    count = "import billing.checkpoints.tasks as c; c.build_checkpoints()"
    site.run("shell", "--command", f"{catch_up}; {count}")
    assert "The books are right" in site.run("audit")
