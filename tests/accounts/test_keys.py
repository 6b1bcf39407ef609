import pytest
from django.db.models.functions import Now

from accounts.models import Account, ApiKey
from accounts.owners import create_accounts
from accounts.tokens import NewKey, create_keys
from common.errors import Conflict, UnknownAccount

PAST = {"expires_at": "2020-01-01T00:00:00Z"}


def test_a_key_cannot_expire_before_it_was_made(site):
    key = site.key(site.account("alice"))
    for method, path in ("POST", "/accounts/alice/keys"), ("PATCH", f"/keys/{key['id']}"):
        answer = site.send(method, path, {"name": "old"} | PAST)
        assert (answer.status_code, answer.json()["error"]["param"]) == (400, "expires_at")
    assert list(ApiKey.objects.values_list("expires_at", flat=True)) == [None]
    site.ok("PATCH", f"/keys/{key['id']}", {"expires_at": key["created_at"]})
    assert site.send("GET", "/me", token=key["key"]).status_code == 401


def test_an_expired_key_admits_nothing_but_settles_its_calls_and_can_be_renamed(site):
    key = site.key(site.account("alice", "1"))
    ApiKey.objects.update(**PAST)
    assert site.authorize(api_key=key["key"]).json()["error"]["code"] == "invalid_api_key"
    assert site.send("GET", "/me", token=key["key"]).status_code == 401
    assert site.spend("alice", key_id=key["id"])["charged"] == "0.010000"
    assert site.ok("PATCH", f"/keys/{key['id']}", {"name": "retired"} | PAST)["name"] == "retired"


def test_a_key_works_without_its_prefix_until_it_is_revoked(site):
    bare = site.key(site.account("alice", "1"))["key"].removeprefix("sk-")
    assert (site.available(api_key=bare), site.send("GET", "/me", token=bare).status_code) == (1, 200)
    ApiKey.objects.update(revoked_at=Now())
    assert (site.authorize(api_key=bare).status_code, site.send("GET", "/me", token=bare).status_code) == (422, 401)


def test_a_batch_of_keys_with_one_in_use_stores_none(site):
    used = site.key(site.account("alice"))["key"]
    with pytest.raises(Conflict):
        create_keys([NewKey("alice", secret, {"name": "moved"}) for secret in ("sk-another", used)], "tests")
    assert ApiKey.objects.count() == 1


def test_in_a_batch_of_accounts_an_inviter_must_come_first(site):
    with pytest.raises(UnknownAccount):
        create_accounts({"a": {"inviter_id": "b"}, "b": {"inviter_id": "a"}}, "tests")
    create_accounts({"a": {}, "b": {"inviter_id": "a"}}, "tests")
    assert dict(Account.objects.values_list("id", "inviter")) == {"a": None, "b": "a"}
