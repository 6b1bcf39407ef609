from django.db import connection

from tests.runtime.installation import read_metrics


def scrape(site):
    return read_metrics(site.send("GET", f"{site.url}/metrics").raise_for_status().text)


def test_only_an_operator_reads_the_metrics(site):
    customer = site.key(site.account("alice"))["key"]
    tokens = (None, site.gateway, customer, site.operator)
    assert [site.send("GET", f"{site.url}/metrics", token=token).status_code for token in tokens] == [
        401,
        403,
        403,
        200,
    ]


def test_settles_refusals_and_overdraw_are_counted(site):
    site.account("alice", "0.01")
    before = scrape(site)
    site.spend("alice", cents=26)
    site.spend("alice", cents=25, status=402)
    added = {key: round(value - before.get(key, 0), 6) for key, value in scrape(site).items()}

    assert added["zhangfang_answers_total", "200", "settle"] == added["zhangfang_answers_total", "402", "settle"] == 1
    assert added["zhangfang_overdraw_yuan_total",] == 0.5
    assert added["zhangfang_batch_size_sum", "settle"] == added["zhangfang_latency_seconds_count", "settle"] == 2


def test_the_lag_is_the_age_of_the_oldest_waiting_work_and_ends_when_celery_catches_up(site):
    site.ok("PATCH", "/site", {"rebate_rate": "0.1"})
    site.spend(site.account("alice", "1", inviter=site.account("bob")))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE billing_pending SET created_at = now() - interval '1 hour'")
        cursor.execute("UPDATE rebates_accrual SET created_at = now() - interval '2 hours'")
    site.spend("alice")

    def lags():
        return [scrape(site)["zhangfang_lag_seconds", work] for work in ("totals", "rebates")]

    assert [seconds // 3600 for seconds in lags()] == [1, 2]
    site.catch_up()
    assert lags() == [0, 0]
