import pytest

from billing import call_log, restating
from billing.models import Call


def move(**channels):
    ids = dict(Call.objects.values_list("request_id", "pk"))
    return restating.restate({ids[call]: channel for call, channel in channels.items()}, "log", "the log", "tests")


def test_a_moved_call_costs_what_its_channel_charges_and_its_customer_sees_no_change(site):
    site.ok("POST", "/deals", {"channel": "cheap", "factor": "0.4", "starts_at": "2020-01-01T00:00:00Z"})
    key = site.key(site.account("alice", "1.5"))["key"]
    site.spend("alice", 100, request_id="refunded", channel="gateway")
    site.spend("alice", 100, request_id="overdrawn", channel="gateway")
    site.refund("refunded")
    seen = site.rows("/calls", token=key)
    assert len(move(refunded="cheap", overdrawn="cheap")) == 2
    assert move(refunded="cheap", overdrawn="cheap") == []
    assert site.rows("/calls", token=key) == seen
    site.catch_up()
    [day] = site.rows("/usage/daily?channel=cheap")
    assert (day["calls"], day["cost"], site.balance("alice")) == (2, "0.800000", 1)


@pytest.mark.parametrize("most_listed", [1, 100])
def test_the_log_and_corrections_follow_a_calls_latest_channel(site, monkeypatch, most_listed):
    def calls_of(channel):
        return sorted(call["request_id"] for call in site.rows(f"/calls?channel={channel}"))

    monkeypatch.setattr(call_log, "MOST_IDS_LISTED", most_listed)
    site.account("alice", "9")
    for name in "abcd":
        site.spend("alice", 100, request_id=name, channel="gateway")
    site.spend("alice", 100, request_id="e", channel="east")
    move(a="east", c="east", d="east")
    move(c="west")
    site.refund("a")
    for _before_and_after_the_totals_have_it in range(2):
        assert [calls_of(channel) for channel in ("gateway", "east", "west")] == [["b"], ["a", "d", "e"], ["c"]]
        site.catch_up()
    site.ok("POST", "/deals", {"channel": "east", "factor": "0.5", "starts_at": "2020-01-01T00:00:00Z"})
    assert site.correct(channel="east")["cost_change"] == "-1.500000"
