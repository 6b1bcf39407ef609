from django.db.models import Min
from django.utils import timezone

from accounts.logins import use_password
from billing.audit import audit
from billing.models import Amendment, Call, ParkedCall, Pending
from billing.requests import SettleRequest
from billing.settlement import settle_many
from ledger.models import OVERDRAW, Event, Kind, Transfer
from wallets import credits
from zhangfang.demo import fill


def test_the_demo_fills_a_month_of_sound_books_once_and_prints_a_login_that_works(books):
    password = fill()[-1].split()[-1]
    calls = Call.objects.count()

    assert "no demo data was added" in fill()[0]
    assert Call.objects.count() == calls > 2000
    assert use_password("alice", password, "127.0.0.1")
    assert (timezone.now() - Call.objects.aggregate(first=Min("occurred_at"))["first"]).days >= 28
    assert {event.account for event in Event.objects.filter(type=OVERDRAW)} == {"frank"}
    assert {credit.kind for credit in credits.live()} == {"gift", "bonus"}
    assert Call.objects.filter(flags="estimated").exists()
    assert Transfer.objects.filter(kind=Kind.REBATE).exists()
    assert (Amendment.objects.count(), ParkedCall.objects.count(), Pending.objects.count()) == (1, 1, 0)
    assert [finding.rule for finding in audit() if finding.faults] == []

    usage = {"prompt_tokens": 3000, "completion_tokens": 800}
    (answer,) = settle_many([SettleRequest(request_id="first-call", account="alice", model="demo", usage=usage)])
    assert (answer.status, answer.body.charged) == (200, "0.012400")


def test_the_demo_leaves_a_site_in_use_alone(site):
    site.account("alice")
    events = Event.objects.count()

    assert "no demo data was added" in fill()[0]
    assert Event.objects.count() == events
