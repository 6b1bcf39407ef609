import pytest

from accounts.models import Account, ApiKey
from tests.backoffice.staff import Form, errors_of, staff, text_of


@pytest.mark.parametrize(
    ("typed", "is_tighter"),
    [
        ({"expires_at": ""}, False),
        ({"expires_at": "2999-06-01T00:00"}, False),
        ({"cap_micro": ""}, False),
        ({"cap_micro": "5.01"}, False),
        ({"cap_period": "daily"}, False),
        ({"expires_at": "2998-01-01T00:00", "cap_micro": "4", "cap_period": "lifetime", "name": "old"}, True),
    ],
)
def test_finance_may_only_tighten_a_key(site, root, typed, is_tighter):
    key = site.key(site.account("alice"), expires_at="2999-01-01T00:00:00Z", cap="5")["id"]
    url, before = f"/admin/accounts/apikey/{key}/edit/", ApiKey.objects.values().get()
    errors = errors_of(Form(staff("finance"), url).send(typed))
    assert errors == ([] if is_tighter else ["Your login may only tighten a key. This change would loosen it."])
    assert (ApiKey.objects.values().get() != before) == is_tighter
    Form(root, url).save(typed)
    assert ApiKey.objects.values().get() != before


def test_a_member_who_is_moved_keeps_the_cap_that_the_form_shows(site, root):
    site.account("alice", team=site.team("acme"), team_cap="5")
    url = "/admin/accounts/account/alice/team/"
    Form(root, url).save(team_id=site.team("globex"))
    assert Account.objects.values_list("team", "team_cap_micro").get() == ("globex", 5_000_000)
    Form(root, url).save(team_id="")
    assert Account.objects.values_list("team", "team_cap_micro").get() == (None, None)


def test_no_cap_form_promises_a_hard_limit(site, root):
    key = site.key(site.account("alice", team=site.team("acme")))["id"]
    assert "can pass the cap" in text_of(root.get("/admin/accounts/account/alice/team/"))
    assert "can pass it" in text_of(root.get(f"/admin/accounts/apikey/{key}/edit/"))
