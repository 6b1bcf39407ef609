import base64
import csv
import io
import json
import re
import tracemalloc

import pytest

from imports.new_api.logs import read_log
from ledger.models import Event, Transfer
from pricing.models import PricedModel
from pricing.services import update_model
from tests.imports.new_api import MODEL, user
from tests.imports.running import run

RATIOS = {"model_ratio": 1.25, "completion_ratio": 4, "cache_ratio": 0.1, "group_ratio": 1, "model_price": -1}
PRICES = {"input_text": "18.25", "output_text": "73", "cache_read": "1.825"}


def call(other=None, **columns):
    """(10,000 + 1,000 x 4) x 1.25 quota."""
    usual = {"created_at": 1_790_000_000, "type": 2, "user_id": 1, "username": "alice", "group": "default"}
    used = {"model_name": "chat", "prompt_tokens": 10_000, "completion_tokens": 1000, "quota": 17_500, "content": ""}
    return usual | used | {"other": json.dumps(RATIOS | (other or {}))} | columns


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(row.values() for row in rows)])
    return text.getvalue().encode()


@pytest.fixture
def compare(move, tmp_path):
    users = [user(1, "alice"), user(2, "bob", group="vip")]
    move("--accept-warnings", models=[MODEL | {"cache_ratio": 0.1}], ratios={"vip": 0.8}, users=users)

    def compare(*rows):
        (tmp_path / "logs.csv").write_bytes(as_csv(rows))
        result = run("compare_new_api", tmp_path / "logs.csv")
        return result._replace(text=re.sub(" +", " ", result.text))

    return compare


def reprice(**fields):
    update_model(PricedModel.objects.get(name="chat"), "tests", **fields)


def test_a_site_that_was_moved_charges_what_its_log_says_and_nothing_is_written(compare):
    before = Event.objects.count(), Transfer.objects.count()
    result = compare(
        call(),
        call({"group_ratio": 0.8}, user_id=2, group="vip", quota=14_000),
        call({"group_ratio": 0.8}, user_id=3, group="vip", quota=14_000),
        call({"cache_tokens": 8000}, quota=8500),
        call({"cache_tokens": 8000, "claude": True}, quota=18_500),
        call({"cache_creation_tokens": 3000, "cache_creation_tokens_1h": 1000}, quota=23_125),
        call(type=1, quota=10**9),
    )
    assert (result.status, "All 6 0 1.396125 1.396125 0.000000" in result.text) == (0, True), result.text
    assert (Event.objects.count(), Transfer.objects.count()) == before


@pytest.mark.parametrize(
    ("fields", "row", "cause"),
    [
        ({"prices": PRICES | {"cache_read": "2.825"}}, call({"cache_tokens": 8000}, quota=8500), "cache 1 +0.008000"),
        ({"tiers": [{"min_input": 9000, "prices": {"output_text": "173"}}]}, call(), "tier 1 +0.100000"),
        ({"prices": PRICES | {"input_text": "17.25"}}, call(), "model ratio 1 -0.010000"),
        ({"multiplier": "2"}, call(), "group ratio 1 +0.255500"),
        ({"time_multipliers": [{"start": "00:00", "end": "00:00", "output": "2"}]}, call(), "time of day 1 +0.073000"),
        ({}, call({"web_search_call_count": 1}, quota=22_500), "tools 1 -0.073000"),
        ({}, call(other=None, quota=22_500), "not shown in the log 1 -0.073000"),
        (
            {},
            call({"expr_b64": base64.b64encode(b"len < 9000 ? p : p * 5 + c * 10").decode()}, quota=30_000),
            "tier 1 -0.182500",
        ),
    ],
)
def test_a_difference_is_put_down_to_its_cause_with_an_example(compare, fields, row, cause):
    reprice(**fields)
    text = compare(row).text
    assert f"{cause}\nrounding 0.000000" in text, text
    assert "Row 2, chat, alice (" in text


def test_a_task_is_priced_by_its_logged_seconds_and_its_refund_is_totalled_apart(compare, move):
    move(models=[MODEL | {"model_name": "sora-2", "quota_type": 1, "model_price": 0.1}])
    task = {"model_name": "sora-2", "prompt_tokens": 0, "completion_tokens": 0, "quota": 200_000}
    made = call({"model_price": 0.1, "is_task": True}, content="操作 generate, 计算参数：seconds: 4.00", **task)
    text = compare(made, call({"task_id": "t"}, type=6, **task)).text
    assert "sora-2 1 0 2.920000 2.920000" in text
    assert "corrections of tasks 1 -2.920000" in text


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (call(model_name="other"), "No price is set for the model 'other'"),
        (call(quota="1.75E+04"), "not a whole number"),
        (call(created_at="yesterday"), "not a whole number"),
        (call(prompt_tokens=-1), "out of range"),
        (call() | {"other": "{"}, "not the JSON"),
    ],
)
def test_a_row_that_cannot_be_compared_is_counted_with_its_cause(compare, row, cause):
    result = compare(call(), row)
    assert (result.status, "All 1 0" in result.text) == (3, True)
    assert re.search(f"{cause}.*first in row 3", result.text)


def test_a_longer_log_takes_no_more_memory():
    def peak(rows):
        stream = io.BytesIO(as_csv([call()] * rows))
        tracemalloc.start()
        assert sum(1 for _row in read_log("logs.csv", stream, "utf-8")) == rows
        _now, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(5000) < 2 * peak(500)
