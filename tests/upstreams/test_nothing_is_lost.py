from datetime import timedelta
from decimal import Decimal

import pytest
from django.conf import settings
from django.db import OperationalError
from django.utils import timezone

from billing import admission, settlement
from tests.backoffice.staff import Form, staff, text_of
from tests.upstreams.metered import eventually
from upstreams.admission import MeteredRequest, admit_many
from wallets import holds
from wallets.models import Hold

REVIEW = "/admin/upstreams/unfinishedcall/"


def database_is_away(*arguments, **options):
    raise OperationalError("connection refused")


def test_a_finished_call_waits_on_disk_while_the_database_is_away(meter, monkeypatch):
    with monkeypatch.context() as outage:
        outage.setattr(settlement, "Callers", database_is_away)
        served = meter.ask()
        path = settings.SPOOL_DIR / f"{served.headers['x-request-id']}.json"
        eventually(path.exists)
        assert meter.key not in path.read_text()

        outage.setattr(admission, "Callers", database_is_away)
        refused = meter.ask()
        assert (refused.status_code, refused.json()["error"]["type"]) == (503, "billing_unavailable")
    assert (meter.bill(served)["charged"], len(meter.vendor.seen)) == ("0.012400", 1)
    eventually(lambda: not path.exists())


@pytest.fixture
def abandoned(meter):
    """What a killed server leaves: the holds of two calls, which nobody has renewed."""
    keys = {"alices": meter.key, "bobs": meter.customer("bob", "10")}
    estimate = {"input_text": Decimal(5000), "output_text": Decimal(100)}
    admit_many(
        [MeteredRequest(api_key=key, request_id=id, model="card", estimate=estimate) for id, key in keys.items()]
    )
    assert "alices" not in staff("support").get(REVIEW).text
    Hold.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    holds.sweep_expired()


def test_a_call_whose_hold_was_never_ended_is_reviewed_by_the_operator(meter, abandoned):
    finance = staff("finance")
    assert "Unfinished calls 2" in text_of(finance.get("/admin/"))
    assert "alices" in finance.get(REVIEW).text

    charging = Form(finance, f"{REVIEW}charge/?call__account=alice")
    assert "0.01" in text_of(charging.response)
    charging.save()
    call = meter.site.ok("GET", "/calls/alices")
    assert (call["charged"], call["flags"], call["channel"]) == ("0.010000", ["estimated"], "main")

    Form(finance, f"{REVIEW}write_off/").save(reason="Not in the upstream's log")
    assert (meter.site.balance("bob"), Hold.objects.count()) == (10, 0)
    assert meter.site.rows("/events?type=billing.unfinished_ended&account=bob")[0]["request_id"] == "bobs"
