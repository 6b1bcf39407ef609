from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from billing import queries
from billing.models import Call, Refund
from common import db
from common.errors import Invalid
from ledger import events
from ledger.books import Books
from ledger.models import Kind
from rebates.services import accrue
from wallets.meters import Meters, key_meter, member_meter


@transaction.atomic
def refund(call: Call, reason: str, actor: str) -> int:
    """Return what a call was charged to the wallets that paid, once. Answers that amount, also when repeated."""
    if not reason.strip():
        raise Invalid(_("A refund needs a reason."), "reason")
    wallet_id, team_wallet_id = call.account.wallet_id, call.team.wallet_id if call.team else None
    books = Books([wallet_id, team_wallet_id] if team_wallet_id else [wallet_id])
    if not Refund.objects.get_or_create(call_id=call.pk, defaults={"reason": reason, "actor": actor})[1]:
        return call.charged_micro

    for paid_from, micro in (team_wallet_id, call.paid_team_micro), (wallet_id, call.paid_personal_micro):
        if micro and paid_from:
            books.post(paid_from, Kind.REFUND.value, micro, call.pk, note=reason, actor=actor)
    meters = Meters.load([key_meter(call.key_id or 0), member_meter(wallet_id, team_wallet_id or 0)])
    day = timezone.localdate(min(call.occurred_at, call.settled_at))
    meters.add_call(wallet_id, team_wallet_id, call.key_id, -call.paid_team_micro, -call.paid_personal_micro, day)
    books.save(
        meters.write(),
        accrue([(call.account_id, -(call.rebate_micro or 0))]),
        db.Write(queries.INSERT_PENDING, [{"call_ids": [call.pk], "is_refund": True}]),
    )
    events.log(
        "billing.refund",
        actor,
        account=call.account_id,
        team=call.team_id or "",
        model=call.model.name,
        request_id=call.request_id,
        amount_micro=call.charged_micro,
        detail={"reason": reason},
    )
    return call.charged_micro
