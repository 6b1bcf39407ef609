import csv
import io
from decimal import Decimal

import pytest

from billing import visibility

VIDEO = {
    "name": "video",
    "prices": {"seconds": "0.5", "tool.upscale": "0.1"},
    "variants": [{"when": {"resolution": "1080p"}, "factor": "2"}],
    "multiplier": "1.5",
}


@pytest.fixture
def clip(site):
    site.ok("POST", "/models", VIDEO)
    site.ok("POST", "/deals", {"channel": "north", "factor": "0.4"})
    units, options = (
        {"seconds": "8.5", "tool.upscale": 1, "tool.dub": 2, "pages": 3},
        {"resolution": "1080P", "seed": "7"},
    )
    call = {"request_id": "clip", "account": site.account("alice", "99"), "model": "video", "channel": "north"}
    return call | {"units": units, "options": options, "upstream_id": "theirs-1"}


def test_units_options_and_a_deals_cost_are_stored_replayed_and_totalled(site, clip):
    receipt = site.settle(clip)
    assert (receipt["due"], receipt["cost"], receipt["unpriced"]) == ("12.900000", "3.440000", ["tool.dub"])
    assert (receipt["options"], receipt["price_options"]) == (
        {"resolution": "1080p", "seed": "7"},
        {"resolution": "1080p"},
    )
    assert site.settle(clip | {"units": clip["units"] | {"seconds": 8.50}}) == receipt
    site.settle(clip | {"request_id": "again"})
    site.catch_up()
    assert site.rows("/usage/daily")[0]["counters"] == {"seconds": 17, "pages": 6, "tool.dub": 4, "tool.upscale": 2}
    [usage] = site.ok("GET", "/trace/clip/billing")
    assert (usage["usage_unit"], usage["usage_amount"]) == ("seconds", Decimal("8.5"))
    row = next(csv.DictReader(io.StringIO(site.send("GET", "/calls.csv").content.decode("utf-8-sig"))))
    assert (row["seconds"], row["upstream_id"], sorted(row["tools"].split("; "))) == (
        "8.5",
        "theirs-1",
        ["dub: 2", "upscale: 1"],
    )


def test_a_count_that_nobody_reads_is_kept_for_the_operator_alone(site):
    usage = {"prompt_tokens": 10, "hologram_tokens": 5}
    assert site.spend(site.account("alice", "1"), model="card", usage=usage, request_id="r")["flags"] == [
        "unread_usage"
    ]
    logged = site.ok("GET", "/calls/r")
    assert (logged["unread_fields"], logged["unread_usage"]) == (["hologram_tokens"], usage)
    assert "hologram" not in site.send("GET", "/calls/r", token=site.key("alice")["key"]).text


def test_a_customer_sees_only_what_is_on_the_allow_list(site, clip, monkeypatch):
    site.settle(clip)
    site.catch_up()
    key = site.key("alice")["key"]
    for path in "/calls", "/usage/daily", "/statement":
        assert site.rows(path, token=key)[-1].keys() <= visibility.CUSTOMERS_SEE
    for path in "/calls", "/calls.csv", "/usage/daily", "/usage/daily.csv", "/statement.csv", "/trace/clip/billing":
        text = site.send("GET", path, token=key).text
        assert [secret for secret in ("3.44", "north", "theirs-1", "cost", "margin") if secret in text] == [], path
    # A name that nobody has thought about is hidden.
    monkeypatch.setattr(visibility, "CUSTOMERS_SEE", visibility.CUSTOMERS_SEE - {"due"})
    assert "due" not in site.rows("/usage/daily", token=key)[0]
