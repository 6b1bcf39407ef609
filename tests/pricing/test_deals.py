from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import DatabaseError

from common.errors import AwaitsPrice, Invalid, NoExchangeRate, Unpriced
from ledger.money import format_yuan
from pricing import deal_index
from pricing.buyers import Buyer
from pricing.deals import create_deal
from pricing.models import Deal
from pricing.pricebook import current_pricebook
from pricing.usage import Usage

AT = datetime(2026, 9, 1, 2, tzinfo=UTC)
ANN = Buyer("ann", "acme", Decimal("0.5"))
ONE_CALL = Usage({})


@pytest.fixture
def deal(site):
    """Makes a deal. `m` lists at 1 yuan a call, and sells to Ann at 3 x 0.5."""
    site.account("ann", team=site.team("acme"))
    site.ok("POST", "/models", {"name": "m", "prices": {"per_call": "1"}, "group": "g", "multiplier": "3"})
    return lambda **fields: site.ok("POST", "/deals", {"starts_at": "2026-01-01T00:00:00Z"} | fields)


def price(usage=ONE_CALL, at=AT, model="m", **served):
    return current_pricebook().price(model, usage, at, ANN, **served)


def figures(priced):
    return tuple(float(format_yuan(micro)) for micro in (priced.quote.cost_micro, priced.quote.due_micro))


def test_a_channels_deal_sets_the_cost_and_stays_out_of_the_customers_lines(deal):
    made = deal(channel="relay", factor="0.35")
    direct, relayed = price(channel="other"), price(channel="relay")
    assert (figures(direct), direct.quote.cost_lines, direct.cost_deal_id) == ((1, 1.5), None, None)
    assert (figures(relayed), relayed.quote.cost_lines) == ((0.35, 1.5), [("per_call", 1, "0.35")])
    assert (relayed.quote.lines, relayed.cost_deal_id) == (direct.quote.lines, made["id"])


def test_each_closer_deal_takes_over_and_is_final(deal):
    closer_and_closer = [
        {"team": "acme"},
        {"team": "acme", "starts_at": "2026-02-01T00:00:00Z"},
        {"team": "acme", "group": "g"},
        {"team": "acme", "model": "m"},
        {"account": "ann", "starts_at": "2025-01-01T00:00:00Z"},
    ]
    for factor, fields in enumerate(closer_and_closer, 2):
        made = deal(factor=str(factor), **fields)
        priced = price()
        assert (figures(priced), priced.deal_id) == ((1, factor), made["id"])
        assert priced.quote.terms.multiplier_source == "deal"
    deal(account="ann", group="other", factor="9")
    deal(account="ann", model="cent", factor="9")
    assert figures(price()) == (1, 6)


def test_a_deal_includes_its_start_and_not_its_end(site, deal):
    made = deal(account="ann", factor="0", starts_at=AT.isoformat())
    second = timedelta(seconds=1)
    assert [figures(price(at=at))[1] for at in (AT - second, AT)] == [1.5, 0]
    site.ok("PATCH", f"/deals/{made['id']}", {"ends_at": (AT + second).isoformat()})
    assert [figures(price(at=at))[1] for at in (AT, AT + second)] == [0, 1.5]
    site.ok("PATCH", f"/deals/{made['id']}", {"ends_at": "2020-01-01T00:00:00Z"})
    assert figures(price())[1] == 1.5
    assert len(site.rows("/events?type=deal.changed&account=ann")) == 2


def test_a_contracts_own_prices_outlast_the_list_and_decide_what_is_unpriced(site, deal):
    deal(team="acme", model="m", definition={"prices": {"per_call": "0.7"}, "variants": [{"when": {"speed": "fast"}}]})
    site.ok("PATCH", "/models/m", {"prices": {"per_call": "5", "tool.maps": "1"}})
    assert figures(price()) == (5, 0.7)
    book = current_pricebook()
    assert book.admit("m", AT, ANN, {"speed": "FAST"}).listing.name == "m"
    for buyer, options, units in (ANN, None, {"tool.maps": 1}), (Buyer(), {"speed": "fast"}, None):
        with pytest.raises(Unpriced) as refused:
            book.admit("m", AT, buyer, options, units)
        assert not isinstance(refused.value, AwaitsPrice)


def test_the_list_cost_stands_where_a_channels_own_prices_fall_short(deal):
    deal(channel="video", model="m", definition={"prices": {"seconds": "0.1"}})
    deal(channel="abroad", model="m", definition={"prices": {"per_call": "9"}, "currency": "USD"})
    assert figures(price(Usage({"seconds": 2}), channel="video")) == (0.2, 1.5)
    for usage, channel in [
        (Usage(None), "video"),
        (ONE_CALL, "video"),
        (Usage({"seconds": 2}, options={"speed": "fast"}), "video"),
        (ONE_CALL, "abroad"),
    ]:
        priced = price(usage, channel=channel)
        assert (figures(priced), priced.cost_deal_id) == ((1, 1.5), None)


def test_a_deals_rate_replaces_the_days_on_its_own_side(site, deal):
    deal(channel="relay", factor="1", usd_cny="0.8")
    deal(account="ann", factor="1", usd_cny="7")
    assert figures(price(channel="relay")) == (1, 1)
    site.ok("PATCH", "/models/m", {"currency": "USD"})
    assert figures(price(channel="relay")) == (0.8, 7)
    with pytest.raises(NoExchangeRate):
        current_pricebook().admit("m", AT, ANN)
    site.ok("PUT", "/exchange-rates/2026-01-01", {"usd_cny": "7.2"})
    assert figures(price()) == (7.2, 7)


def test_a_line_multiplies_what_is_due_unless_a_deal_names_it(site, deal):
    site.ok("POST", "/lines", {"name": "economy", "factor": "0.6"})
    deal(account="ann", factor="2")
    assert [figures(price(line=line)) for line in (None, "economy")] == [(1, 2), (1, 0.9)]
    site.ok("PATCH", "/lines/economy", {"factor": "0.2"})
    assert price(line="economy").quote.terms.line_factor == "0.2"
    deal(account="ann", factor="4", line="economy")
    assert [figures(price(line=line)) for line in (None, "economy")] == [(1, 2), (1, 4)]
    with pytest.raises(Invalid, match="No line is named"):
        price(line="gold")
    assert site.refused("POST", "/lines", {"name": "economy"}) == (409, "conflict", "name")
    assert site.refused("PATCH", "/lines/economy", {"name": "cheap"}) == (400, "invalid_request", "name")


def test_a_call_priced_again_keeps_its_own_terms_and_takes_the_deals_as_now_recorded(site, deal):
    def again(priced, buyer=ANN, **options):
        stored = Usage(priced.quote.counters, options=priced.quote.options)
        version_id = priced.listing.tariff.version_id
        book = current_pricebook()
        return figures(book.price_again("m", stored, AT, buyer, priced.quote.terms, version_id, "relay", **options))

    first, of_no_calls = price(), price(Usage(None, calls=0))
    site.ok("PATCH", "/models/m", {"prices": {"per_call": "2"}, "multiplier": "5"})
    assert again(first, Buyer("ann", "acme")) == (1, 1.5)
    assert again(first, Buyer("ann", "acme"), present_at=datetime.now(UTC)) == (2, 5)
    assert again(of_no_calls) == (0, 0)
    deal(channel="relay", factor="0.1")
    contract = deal(team="acme", factor="0.4")
    assert again(first) == (0.1, 0.4)
    under_contract = price()
    site.ok("PATCH", f"/deals/{contract['id']}", {"ends_at": "2026-02-01T00:00:00Z"})
    assert again(under_contract) == (0.2, 5)


def test_a_batchs_deals_are_read_together_and_a_site_without_any_reads_none(deal, monkeypatch):
    reads = []
    read = deal_index.DealIndex._read
    monkeypatch.setattr(deal_index.DealIndex, "_read", lambda *args: reads.append(sorted(args[2])) or read(*args))
    price(channel="relay")
    assert reads == []
    create_deal("tests", account="ann", factor=Decimal(2), starts_at=AT)
    book = current_pricebook()
    buyers = [ANN, Buyer("bob")]
    book.load_deals(buyers, ["relay"])
    assert [book.price("m", ONE_CALL, AT, buyer).quote.due_micro for buyer in buyers] == [2_000_000, 3_000_000]
    assert reads == [["ann", "bob"]]


@pytest.mark.parametrize(
    ("body", "status", "param"),
    [
        ({"factor": "1"}, 400, "channel"),
        ({"channel": "c", "account": "ann", "factor": "1"}, 400, "channel"),
        ({"channel": "c"}, 400, "factor"),
        ({"channel": "c", "factor": "-1"}, 400, "factor"),
        ({"channel": "c", "factor": "1", "model": "m", "group": "g"}, 400, "group"),
        ({"channel": "c", "factor": "1", "line": "economy"}, 400, "line"),
        ({"channel": "c", "factor": "1", "usd_cny": "0"}, 400, "usd_cny"),
        ({"channel": "c", "factor": "1", "ends_at": "2020-01-01T00:00:00Z"}, 400, "ends_at"),
        ({"channel": "c", "definition": {"prices": {"per_call": "1"}}}, 400, "model"),
        ({"channel": "c", "model": "m", "definition": []}, 400, "definition"),
        ({"channel": "c", "model": "m", "definition": {"prices": {"page": "1"}}}, 400, "definition.prices.page"),
        ({"channel": "c", "model": "nothing", "factor": "1"}, 422, "model"),
        ({"team": "nobody", "factor": "1"}, 422, "team"),
    ],
)
def test_a_wrong_deal_is_refused_with_its_field(site, deal, body, status, param):
    assert site.refused("POST", "/deals", body)[::2] == (status, param)
    assert site.rows("/deals") == []


def test_only_an_operator_sees_deals_and_only_their_end_can_change(site, deal):
    made = deal(account="ann", model="m", definition={"prices": {"per_call": "0.70"}, "multiplier": "2"})
    assert made["definition"] == {"prices": {"per_call": "0.7"}, "chars_per_token": "4"}
    assert [row["model"] for row in site.rows("/deals?account=ann")] == ["m"]
    assert site.rows("/deals?channel=relay") == []
    assert site.refused("GET", "/deals", token=site.key("ann")["key"])[0] == 403
    assert site.refused("PATCH", f"/deals/{made['id']}", {"factor": "1"}) == (400, "invalid_request", "factor")
    with pytest.raises(DatabaseError, match="Cannot update"):
        Deal.objects.update(starts_at=AT)
    with pytest.raises(DatabaseError, match="deal_has_one_party"):
        Deal.objects.create(channel="c", account_id="ann", factor=1, starts_at=AT)
