import re

import pytest

from accounts.models import ApiKey
from accounts.tightening import tighten_key
from common.errors import Invalid
from tests.console.signin import signed_in
from tests.sales.test_purchases import alice, buy, refusal  # noqa: F401

RENEWAL = {"plan": "pro", "price": "30"}


def test_a_key_made_in_the_console_buys_only_while_its_owner_allows_it(site, alice):  # noqa: F811
    buy(site, alice)
    console = signed_in("alice")
    form = {"name": "chat", "cap_period": "monthly"}
    secret = re.search(r"sk-\w{48}", console.post("/console/keys", form).text)[0]
    page = f"/console/keys/{ApiKey.objects.get(name='chat').pk}"

    def assert_refused():
        assert refusal(site, secret)[0] == 403
        assert site.refused("PUT", "/me/renewal", RENEWAL, token=secret)[0] == 403

    assert_refused()
    console.post(page, form | {"may_buy_plans": "on"})
    buy(site, secret)
    site.ok("PUT", "/me/renewal", RENEWAL, token=secret)
    console.post(page, form)
    assert_refused()
    assert site.balance("alice") == 140


def test_staff_who_cannot_make_keys_may_take_the_right_away_but_not_give_it(site, alice):  # noqa: F811
    tighten_key(ApiKey.objects.get(), "tests", may_buy_plans=False)
    assert refusal(site, alice)[0] == 403
    with pytest.raises(Invalid):
        tighten_key(ApiKey.objects.get(), "tests", may_buy_plans=True)
