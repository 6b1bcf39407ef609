import json
from datetime import date, datetime
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from backoffice.base import url_of
from billing.models import Amendment
from finance.reconciliation.archives import Source
from finance.reconciliation.models import Finding, SupplierBill
from finance.reconciliation.suppliers import restating, services
from finance.reconciliation.suppliers.terms import BillTerms
from finance.reconciliation.tasks import finish_restating
from pricing.services import create_model, set_exchange_rate
from tests.backoffice.staff import Form, errors_of, links_of, staff, text_of
from tests.finance.reconciliation import bills
from tests.site import at_once

NOON = "2026-03-02T12:00:00+08:00"


@pytest.fixture
def reconcile(site, tmp_path):
    site.account("alice", "1000")
    return lambda content, *more: bills.run("reconcile_supplier", tmp_path, content, "--channel", "relay", *more)


def serve(site, cents, upstream_id=None, at=NOON, channel="relay", **more):
    site.spend("alice", cents, upstream_id=upstream_id, occurred_at=at, channel=channel, **more)


def logged(request_id, quota, at=NOON, channel=7, type=2, model="cent"):
    return f"1,{datetime.fromisoformat(at).timestamp():.0f},{type},{model},{quota},0,0,{channel},{request_id},"


def log(*rows):
    return "\n".join([bills.LOG_HEADER, *rows])


def found(ran):
    """Each finding's result, what it is about, and the difference."""
    return [
        (row["result"], row["upstream_id"] or f"{row['date']} {row['model']}".strip(), Decimal(row["difference"] or 0))
        for row in ran.rows
    ]


def test_calls_are_compared_by_id_and_each_planted_difference_is_found(site, reconcile):
    for name in "fair", "rounded", "more", "less", "twice", "unbilled":
        serve(site, 100, name)
    serve(site, 100, "midnight", "2026-03-01T23:59:59+08:00")
    serve(site, 100, "unseen", channel="other")
    serve(site, 100, "next-month", "2026-03-03T00:00:01+08:00")
    quotas = {"fair": 500_000, "rounded": 499_999, "more": 650_000, "less": 450_000, "twice": 500_000, "unseen": 5000}
    rows = [logged(name, quota) for name, quota in quotas.items()]
    rows += [logged("twice", 500_000), logged("midnight", 500_000, "2026-03-02T00:00:01+08:00"), logged("", 9, type=1)]
    ran = reconcile(log(*rows), "--rate", "1")
    assert found(ran) == [
        ("They charged more", "twice", 1),
        ("They charged more", "more", Decimal("0.3")),
        ("Only they have it", "unseen", Decimal("0.01")),
        ("They charged less", "less", Decimal("-0.1")),
        ("Only we have it", "unbilled", -1),
    ]
    assert "They billed ¥7.209998, our cost is ¥7.00" in ran.output and ran.status == 0


def test_a_second_run_replaces_the_first_and_a_dry_run_keeps_nothing(site, reconcile):
    serve(site, 100, "a")
    bill = log(logged("a", 500_000))
    assert len(reconcile(bill, "--rate", "2", "--dry-run").rows) == 1 and not SupplierBill.objects.exists()
    assert reconcile(bill, "--rate", "2").rows == reconcile(bill, "--rate", "2").rows != []
    assert reconcile(bill, "--rate", "1").rows == []
    assert (SupplierBill.objects.count(), Finding.objects.count()) == (1, 0)


def test_calls_with_no_id_are_compared_as_a_sum_with_the_rows_that_are_left(site, reconcile):
    serve(site, 100, "paired")
    serve(site, 200)
    rows = [logged("paired", 600_000), logged("x", 500_000), logged("y", 750_000), logged("", 250_000, type=6)]
    assert found(reconcile(log(*rows), "--rate", "1")) == [("They charged more", "paired", Decimal("0.2"))]


def test_new_apis_pages_of_json_are_read_as_its_table_is(site, reconcile):
    serve(site, 100, "a")
    item = {"created_at": 1772424000, "type": 2, "model_name": "cent", "quota": 750_000, "other": "{}", "channel": 1}
    pages = [{"success": True, "data": {"items": [item | {"request_id": name}]}} for name in "ab"]
    expected = [("They charged more", "a", Decimal("0.5")), ("Only they have it", "b", Decimal("1.5"))]
    for content in (
        "\n".join(map(json.dumps, pages)),
        json.dumps([page["data"]["items"][0] for page in pages], indent=1),
    ):
        assert found(reconcile(content, "--rate", "1")) == expected


EXPORTS = {
    "OpenRouter by call": "generation_id,created_at,cost_total,cost_cache,model_permaslug\n"
    "gen-1,2026-03-01 22:00:00.123,0.2,-0.1,vendor/opus-4.6-20260205\n"
    "gen-2,2026-03-02 04:00:00.000,0.3,,vendor/opus-4.6-20260205",
    "OpenRouter by day": "Date,Slug,Usage,BYOK Usage,Requests\n"
    "2026-03-01,v/opus-4-6,0.2,0,1\n2026-03-02,v/opus-4-6,0.3,0,1",
    "Anthropic": "usage_date_utc,model,token_type,cost_usd,list_price_usd\n"
    "2026-03-01,Opus 4.6,input,0.20,9\n2026-03-02,Opus 4.6,input,0.10,9\n2026-03-02,Opus 4.6,output,0.20,9",
    "OpenAI": "start_time,start_time_iso,amount_value,amount_currency,line_item\n0,2026-02-28T00:00:00+00:00,,,\n"
    '0,2026-03-01T00:00:00+00:00,0.2,usd,"opus-4-6-2026-02-05, input"\n'
    '0,2026-03-02T00:00:00+00:00,3e-1,usd,"opus-4-6-2026-02-05, input"',
}


@pytest.mark.parametrize("format", EXPORTS)
def test_an_export_in_dollars_is_compared_by_day_and_model_in_utc(site, reconcile, format):
    create_model("opus-4-6", "tests", prices={"per_call": "0.01"})
    set_exchange_rate(date(2026, 1, 1), Decimal(5), "tests")
    serve(site, 100, "ours-1", "2026-03-02T06:00:00+08:00", model="opus-4-6")
    serve(site, 100, "ours-2", model="opus-4-6")
    assert found(reconcile(EXPORTS[format])) == [("They charged more", "2026-03-02 opus-4-6", Decimal("0.5"))]


@pytest.mark.parametrize(
    "export",
    [
        "generation_id,created_at,cost_total,model_permaslug\n"
        "gen-1,2026-03-01 10:00:00,{},opus\ngen-2,2026-03-01 22:00:00,1,opus",
        "Date,Slug,Usage,Requests\n2026-03-01,opus,{},1\n2026-03-01,opus,1,1",
    ],
)
def test_a_rate_that_changes_within_the_suppliers_day_is_no_difference(site, reconcile, export):
    create_model("opus", "tests", currency="USD", prices={"per_call": "1"})
    set_exchange_rate(date(2026, 3, 1), Decimal("7.12"), "tests")
    set_exchange_rate(date(2026, 3, 2), Decimal("7.08"), "tests")
    serve(site, 1, "gen-1", "2026-03-01T10:00:00Z", model="opus")
    serve(site, 1, "gen-2", "2026-03-01T22:00:00Z", model="opus")
    assert found(reconcile(export.format("1"))) == []
    assert [result for result, *_ in found(reconcile(export.format("1.01")))] == ["They charged more"]


def test_deepseeks_zip_is_compared_by_its_costs_in_beijings_days(site, reconcile):
    serve(site, 100, at="2026-03-02T06:00:00+08:00")
    serve(site, 50, at="2026-03-01T12:00:00+08:00")
    days = "u,2026-03-02T00:00:00+08:00,2026-03-03T00:00:00+08:00"
    costs = f"user_id,start_time_iso,end_time_iso,model,wallet_type,cost,currency\n{days},cent,Paid,0.7,CNY\n"
    costs += f"{days},cent,Granted,0.3,CNY\n{days},reasoner,Paid,2,CNY\n"
    amounts = f"user_id,start_time_iso,end_time_iso,model,type,price,amount\n{days},cent,output_tokens,0.000008,9999\n"
    archive = bills.zipped({"amount-3.csv": amounts.encode("utf-8-sig"), "cost-3.csv": costs.encode("utf-8-sig")})
    assert found(reconcile(archive, "--from", "2026-03-01")) == [
        ("Only they have it", "2026-03-02 reasoner", 2),
        ("Only we have it", "2026-03-01 cent", Decimal("-0.5")),
    ]


def test_any_table_is_read_by_its_mapped_columns_and_names_the_rows_that_it_cannot_read(site, reconcile):
    serve(site, 100, "a")
    serve(site, 100, "b")
    rows = ["三月账单", "流水;何时;东西;花了", "a;2026/3/2 12:00;分;¥1,00", "b;1772424000;分;$0.25", "c;never;分;1"]
    rows += ["d;2026-03-02;分;1,234", "e;2026-03-02;分;€1", "合计;;;9"]
    mapped = [f"--column={each}" for each in ("id=流水", "time=何时", "model=东西", "cost=花了")]
    ran = reconcile("\n".join(rows).encode("gb18030"), *mapped, "--model", "分=cent", "--rate", "8")
    assert found(ran)[0] == ("They charged more", "b", 1) and ran.status == 3
    assert [(row["result"], row["row"]) for row in ran.rows[1:]] == [("Not read", f"Row {n}") for n in (5, 6, 7)]


def test_a_comma_marks_decimals_where_the_other_rows_show_that_it_does(site, reconcile):
    serve(site, 100)
    assert (
        "They billed ¥1,003.375," in reconcile("date;cost\n2026-03-02;3,125\n2026-03-02;0,25\n2026-03-02;1.000").output
    )


def test_a_table_with_no_model_is_compared_by_day(site, reconcile):
    serve(site, 100)
    assert found(reconcile("日期,费用\n2026年3月2日,1.5")) == [("They charged more", "2026-03-02", Decimal("0.5"))]


@pytest.mark.parametrize(
    ("content", "more", "cause"),
    [
        ("a,b\n1,2", [], "no known format"),
        ('{"success": false}', [], "not pages of new-api's log"),
        (log(logged("a", 1)), [], "Say what you pay"),
        ("date,cost_usd\n2026-03-02,1", [], "No USD exchange rate"),
        ("单位：万元\ndate,cost\n2026-03-02,1", [], "names a unit"),
        ("date,cost\n", [], "lists no charge"),
        ("date,cost\n2026-03-02,1", ["--channel", "realy"], "No call has the channel"),
        ("date,cost\n2026-03-02,1", ["--zone", "Beijing"], "not a time zone"),
        ("date,cost\n2026-03-02,1", ["--own"], "not an export of new-api's"),
    ],
)
def test_a_file_that_cannot_be_compared_is_refused_with_its_cause(site, reconcile, content, more, cause):
    serve(site, 100)
    ran = reconcile(content, *more)
    assert (ran.status, SupplierBill.objects.count()) == (1, 0) and cause in ran.output


@pytest.fixture
def own_log(site, reconcile):
    site.ok("POST", "/deals", {"channel": "cheap", "factor": "0.4", "starts_at": "2020-01-01T00:00:00Z"})
    for name in "a", "b", "c", "unlogged":
        serve(site, 100, name)
    return log(logged("a", 1), logged("b", 1), logged("c", 1, channel=9), logged("direct", 1), logged("a", 1, type=6))


def costs(site):
    site.catch_up()
    return {
        channel: sum(Decimal(day["cost"]) for day in site.rows(f"/usage/daily?channel={channel}"))
        for channel in ("relay", "cheap", "relay/9")
    }


def test_our_own_log_restates_each_calls_channel_and_cost_once(site, reconcile, own_log):
    own = [own_log, "--own", "--supplier", "7=cheap"]
    preview = reconcile(*own)
    assert "cheap: 2 calls, cost from ¥2.00 to ¥0.80" in preview.output and not Amendment.objects.exists()
    assert [finding[:2] for finding in found(preview)[3:]] == [
        ("Only they have it", "direct"),
        ("Only we have it", "unlogged"),
    ]
    reconcile(*own, "--yes")
    assert "To restate: 0" in reconcile(*own, "--yes").output
    assert (Amendment.objects.count(), site.balance("alice")) == (3, 996)
    assert costs(site) == {"relay": 1, "cheap": Decimal("0.8"), "relay/9": 1}
    suppliers_bill = reconcile("date,model,cost\n2026-03-02,cent,0.8", "--channel", "cheap")
    assert (suppliers_bill.status, suppliers_bill.rows) == (0, [])


def test_a_correction_of_a_restated_call_keeps_its_supplier_and_that_suppliers_deal(site, reconcile, own_log):
    own = [own_log, "--own", "--supplier", "7=cheap", "--yes"]
    reconcile(*own)
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": "0.005"}})
    assert site.correct(model="cent", channel="cheap")["returned"] == "1.000000"
    assert "To restate: 0" in reconcile(*own).output
    assert costs(site) == {"relay": 1, "cheap": Decimal("0.4"), "relay/9": 1}


def test_the_worker_finishes_a_long_restatement_and_racing_it_doubles_nothing(site, own_log, monkeypatch):
    monkeypatch.setattr(restating, "CALLS_A_BATCH", 1)
    bill = services.reconcile(Source.of("log", own_log.encode()), BillTerms("relay", is_own=True), "tests")
    finish_restating()
    assert not Amendment.objects.exists()
    assert restating.order(bill, "tests", seconds=0) == 2
    at_once(lambda _worker: finish_restating(), range(3))
    bill.refresh_from_db()
    assert (Amendment.objects.count(), bill.restating_for, restating.order(bill, "tests")) == (3, "", 0)


def test_finance_compares_and_restates_in_the_admin(site, own_log):
    def link(page, slug):
        return next((each for each in links_of(page) if each.endswith(f"/{slug}/")), None)

    def file():
        return SimpleUploadedFile("log.csv", own_log.encode())

    finance = staff("finance")
    upload = Form(finance, url_of(SupplierBill, page="upload"))
    assert "Say what you pay" in errors_of(upload.send(file=file(), channel="relay"))[0]
    page = upload.save(file=file(), channel="relay", rate="1")
    assert "Our cost ¥4.00" in text_of(page) and not link(page, "restate")
    assert "2026-03-02,cent,4,4,0.000006,4.000000" in finance.get(link(page, "days")).getvalue().decode()
    page = Form(finance, url_of(SupplierBill, page="upload-own")).save(
        file=file(), channel="relay", suppliers="7＝cheap"
    )
    assert "cheap 2 ¥2.00 ¥0.80 -¥1.20" in text_of(page)
    page = Form(finance, link(page, "restate")).save()
    assert not link(page, "restate") and costs(site)["cheap"] == Decimal("0.8")
    assert finance.get(link(page, "result")).getvalue().decode().count("\nRestated,") == 3
