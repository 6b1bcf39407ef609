from datetime import UTC, datetime
from decimal import Decimal

import argon2
import pytest

from accounts.logins import set_password, use_password
from accounts.models import Account, ApiKey, Login
from ledger.models import Event, Transfer
from pricing.models import Plan
from pricing.services import create_model
from tests.imports.new_api import DOLLAR, MODEL, SECRET, key, user, without


def test_a_moved_customer_calls_with_the_old_key_and_pays_the_old_price(site, move):
    tables = {"users": [user(1, "alice", group="vip")], "keys": [key()]}
    result = move("--accept-warnings", models=[MODEL], ratios={"default": 1, "vip": 0.8}, **tables)
    assert result.status == 0
    assert SECRET not in result.text + str(list(Event.objects.values()))
    assert site.available(api_key=f"sk-{SECRET}") == Decimal("7.3")
    site.spend("alice", model="chat", usage_format="openai", usage={"prompt_tokens": 1000, "completion_tokens": 500})
    # There: (1,000 + 500 x 4) x 1.25 x 0.8 = 3,000 quota.
    assert site.balance("alice") == Decimal("7.3") * (DOLLAR - 3000) / DOLLAR

    events = Event.objects.count()
    assert "0 to change, 3 already done" in move(models=[MODEL], ratios={"vip": 0.8}, **tables).text
    assert Event.objects.count() == events


def test_a_group_that_would_pay_less_than_cost_is_named_and_needs_consent(site, move):
    create_model("marked-up", "tests", prices={"input_text": 1, "output_text": 2}, multiplier="1.5")
    users = [user(1, "alice", group="vip")]
    refused = move("--group-ratio", "vip=0.8", users=users)
    assert "Members of the plan vip would pay as little as 80% of cost for" in refused.text
    assert (refused.status, Account.objects.count(), Plan.objects.count()) == (1, 0, 0)
    assert move("--group-ratio", "vip=0.8", "--accept-warnings", users=users).status == 0
    assert Plan.objects.get().multiplier == Decimal("0.8")


def test_every_quota_of_the_export_is_accounted_for(site, move):
    result = move(
        users=[
            user(1, "alice", quota=3 * DOLLAR, aff_quota=DOLLAR),
            user(2, "bob", quota=-2 * DOLLAR, aff_quota=DOLLAR),
            user(3, "gone", quota=2 * DOLLAR, deleted_at="2026-01-01 00:00:00"),
            user(4, "odd", quota=10 * DOLLAR, group="unheard-of"),
            user(5, "crumb", quota=1),
        ]
    )
    assert (
        "  Balances in the export: 109.500015 yuan, with 14.600000 of unmoved rewards\n"
        "  Deleted users: -14.600000\n"
        "  Other rows not taken: -73.000000\n"
        "  Negative balances, not carried over: +7.300000\n"
        "  Opening balances: 29.200015 yuan for 3 accounts\n"
    ) in result.text
    assert "Opening balances in the ledger: 29.200015 yuan" in result.text
    assert "bob: Owes 7.300000 yuan" in result.text
    assert [site.balance(name) for name in ("alice", "bob")] == [Decimal("29.2"), 0]
    assert set(Transfer.objects.values_list("kind", "system_account")) == {("opening", "opening_balances")}


def test_a_row_that_was_left_out_goes_in_once_it_is_mended(site, move):
    users = [user(1, "alice", group="vip"), user(2, "bob", inviter_id=1)]
    assert "--group-ratio vip=RATIO" in move(users=users, keys=[key()]).text
    assert move("--group-ratio", "vip=0.5", "--accept-warnings", users=users, keys=[key()]).status == 0
    assert [site.balance(name) for name in ("alice", "bob")] == [Decimal("7.3")] * 2
    assert (Account.objects.get(pk="bob").inviter_id, ApiKey.objects.get().account_id) == ("alice", "alice")


def test_a_later_export_credits_nothing_but_revokes_what_was_disabled(site, move):
    move(users=[user(1, "alice")], keys=[key()])
    result = move(users=[user(1, "alice", quota=2 * DOLLAR)], keys=[key(status=2)])
    assert "It opened with 7.300000 yuan; this export gives 14.600000" in result.text
    assert site.balance("alice") == Decimal("7.3")
    assert site.authorize(api_key=f"sk-{SECRET}").status_code == 422


def test_a_user_never_takes_over_someone_elses_account(site, move):
    site.account("alice", "100")
    assert "Someone else has the account" in move(users=[user(1, "alice")], keys=[key()]).text
    assert (site.balance("alice"), ApiKey.objects.count()) == (100, 0)
    assert move("--prefix", "old-", users=[user(1, "alice")], keys=[key()]).status == 0
    assert site.available(api_key=f"sk-{SECRET}") == Decimal("7.3")


def test_inviters_are_kept_in_any_order_but_not_in_a_cycle(move):
    users = [user(1, "a", inviter_id=2), user(2, "b", inviter_id=3), user(3, "c", inviter_id=1)]
    result = move(users=[*users, user(4, "d", inviter_id=99), user(5, "e", inviter_id=4)])
    assert dict(Account.objects.values_list("id", "inviter")) == {"a": "b", "b": None, "c": "a", "d": None, "e": "d"}
    assert "b: An account cannot be invited by itself or by someone it brought in" in result.text


def test_a_later_run_brings_a_password_only_to_a_customer_who_has_no_login(move):
    move(users=[user(1, "alice", password=""), user(2, "bob", password="")])
    set_password(Account.objects.get(pk="bob"), "chosen here", "tests")
    move(users=[user(1, "alice"), user(2, "bob")])
    assert use_password("alice", "an old password", "127.0.0.1")
    assert use_password("bob", "chosen here", "127.0.0.1")


def test_an_argon2id_password_goes_on_working_unless_checking_it_would_stall_the_site(move):
    hashed = argon2.PasswordHasher(time_cost=1, memory_cost=1024, parallelism=1).hash("an old password")
    move(users=[user(1, "alice", password=hashed), user(2, "bob", password=hashed.replace("m=1024", "m=4000000"))])
    assert not use_password("alice", "a guess", "127.0.0.1")
    assert use_password("alice", "an old password", "127.0.0.1")
    assert list(Login.objects.values_list("pk", flat=True)) == ["alice"]


def test_a_later_run_does_not_reopen_the_way_into_a_closed_account(move):
    move(users=[user(1, "alice", password="", quota=0)])
    Account.objects.update(closed_at=datetime.now(UTC), suspended=True)
    assert "was closed here" in move(users=[user(1, "alice", quota=0)], keys=[key()]).text
    assert (Login.objects.count(), ApiKey.objects.count()) == (0, 0)


def test_customers_keep_their_passwords_and_administrators_do_not(move):
    move(users=[user(1, "root", role=100), user(2, "bob"), user(3, "barred", status=2)])
    assert not use_password("root", "an old password", "127.0.0.1")
    assert not use_password("bob", "long" * 50, "127.0.0.1")
    assert use_password("bob", "an old password", "127.0.0.1")
    assert list(Account.objects.filter(suspended=True).values_list("id", flat=True)) == ["barred"]


@pytest.mark.parametrize(
    ("columns", "status", "available"),
    [
        ({"unlimited_quota": "0", "remain_quota": DOLLAR // 10}, 200, "0.730000"),
        ({"unlimited_quota": "0", "remain_quota": 100 * DOLLAR}, 200, "7.300000"),
        ({"unlimited_quota": "false", "remain_quota": -5}, 402, None),
        ({"key": f"sk-{SECRET}", "group": "default", "model_limits": "switched-off"}, 200, "7.300000"),
        ({"status": 2}, 422, None),
        ({"status": 3}, 422, None),
        ({"status": 4}, 402, None),
        ({"expired_time": 1_000_000_000}, 422, None),
        ({"deleted_at": "2026-01-01"}, 422, None),
    ],
)
def test_a_key_can_do_no_more_than_it_could(site, move, columns, status, available):
    assert move(users=[user(1, "alice")], keys=[key(**columns)]).status == 0
    answer = site.authorize(api_key=f"sk-{SECRET}")
    assert (answer.status_code, answer.json().get("available")) == (status, available)


def test_a_keys_quota_is_a_cap_for_life_and_its_expiry_is_kept(move):
    move(users=[user(1, "alice")], keys=[key(unlimited_quota=0, remain_quota=DOLLAR, expired_time=4_102_444_800)])
    stored = ApiKey.objects.values_list("cap_micro", "cap_period", "expires_at", "hint").get()
    assert stored == (7_300_000, "lifetime", datetime(2100, 1, 1, tzinfo=UTC), "WXYZ")


@pytest.mark.parametrize("addresses", ["192.0.2.1\n198.51.100.0/24", "192.0.2.1\\n198.51.100.0/24"])
def test_a_key_keeps_its_lists_of_models_and_addresses(site, move, addresses):
    limited = key(model_limits_enabled=1, model_limits="chat,other", allow_ips=addresses)
    assert move(models=[MODEL, MODEL | {"model_name": "dear"}], users=[user(1, "alice")], keys=[limited]).status == 0
    asked = [("chat", "198.51.100.7"), ("dear", "192.0.2.1"), ("chat", "192.0.2.2")]
    answers = [site.authorize(api_key=SECRET, model=model, address=address) for model, address in asked]
    assert [answer.status_code for answer in answers] == [200, 403, 403]


@pytest.mark.parametrize("own_group", ["default", "vip"])
def test_a_keys_group_is_a_line_whose_ratio_replaces_its_owners(site, move, own_group):
    export = {"users": [user(1, "alice", group=own_group)], "keys": [key(group="economy")], "models": [MODEL]}
    assert move("--accept-warnings", ratios={"vip": 0.8, "economy": 0.5}, **export).status == 0
    line = site.authorize(api_key=SECRET).json()["line"]
    usage = {"prompt_tokens": 1000, "completion_tokens": 500}
    site.spend("alice", model="chat", line=line, usage_format="openai", usage=usage)
    # There: (1,000 + 500 x 4) x 1.25 x 0.5 = 1,875 quota.
    assert (line, site.balance("alice")) == ("economy", Decimal("7.3") * (DOLLAR - 1875) / DOLLAR)
    assert "0 to change" in move(ratios={"vip": 0.8, "economy": 0.5}, **export).text


@pytest.mark.parametrize(
    "limit", [{"model_limits_enabled": 1}, {"allow_ips": "the-office"}, {"group": "auto"}, {"group": "unheard-of"}]
)
def test_a_limit_that_cannot_be_kept_is_dropped_only_on_request(move, limit):
    tables = {"users": [user(1, "alice")], "keys": [key(**limit)]}
    assert ("cannot keep a limit" in move(**tables).text, ApiKey.objects.count()) == (True, 0)
    assert ("has lost a limit" in move("--widen-keys", **tables).text, ApiKey.objects.count()) == (True, 1)


def test_an_export_that_hides_restrictions_is_refused(move):
    result = move(users=[user(1, "alice")], keys=[without(key(), "allow_ips")])
    assert (result.status, "allow_ips" in result.text, Account.objects.count()) == (1, True, 0)


def test_one_apis_tables_are_read_too(move):
    users = [without(each, "aff_quota", "deleted_at") for each in (user(1, "alice"), user(2, "gone", status=3))]
    plain = without(
        key(models="", subnet=""), "model_limits_enabled", "model_limits", "allow_ips", "group", "deleted_at"
    )
    move(
        users=users, keys=[plain, plain | {"key": "m" * 48, "models": "chat"}, plain | {"key": "n" * 48, "user_id": 2}]
    )
    assert dict(ApiKey.objects.values_list("hint", "models")) == {"WXYZ": [], "mmmm": ["chat"]}
    assert Account.objects.count() == 1


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"quota": "5E+14"}, "not a whole number"), ({"quota": 5 * 10**14}, "is above"), ({"id": 1}, "An earlier row")],
)
def test_a_bad_user_is_listed_with_the_cause(move, columns, cause):
    result = move(users=[user(1, "alice"), user(2, "bob") | columns])
    assert cause in result.text.partition("users.csv row 3 (bob): ")[2]
    assert Account.objects.count() == 1
