"""Taking a purchase back: its price returns, its membership ends, and the others close up."""

from django.db import transaction
from django.utils.translation import gettext as _

from billing.totals import count_sale
from common import db
from common.errors import Invalid
from ledger.books import Books
from ledger.models import Kind
from pricing.memberships import memberships_of
from sales.purchases import renewals, schedule
from sales.purchases.models import Purchase, Renewal, Undoing
from sales.purchases.services import move
from sales.redemption.models import Code
from wallets.topups import post_once


@transaction.atomic
def undo(purchase: Purchase, reason: str, actor: str) -> bool:
    """Answers whether this undid it. Calls that were priced by the plan stay as they are."""
    if not reason.strip():
        raise Invalid(_("Say why the purchase is undone."), "reason")
    account = purchase.account
    Books([account.wallet_id])  # no purchase of this account can come between
    _undoing, is_new = Undoing.objects.get_or_create(
        purchase_id=purchase.pk, defaults={"reason": reason, "actor": actor}
    )
    if is_new:
        now = db.now()
        bought_later = account.purchases.filter(pk__gt=purchase.pk).values_list("membership", flat=True)
        redeemed_later = Code.objects.filter(account=account, membership__gt=purchase.membership_id)
        rearranged = schedule.without(
            memberships_of(account, now),
            now,
            purchase.membership_id,
            purchase.length,
            postponed_ids=set(purchase.postponed.values_list("pk", flat=True)),
            queued_ids={*bought_later, *redeemed_later.values_list("membership", flat=True)},
        )
        move(rearranged, actor)
        if Renewal.objects.filter(account=account, plan=purchase.plan).exists():
            renewals.turn_off(account, actor)  # or else it would buy the plan straight back
        renewals.follow_memberships(account)
        returned, _is_new = post_once(
            account,
            Kind.PURCHASE,
            purchase.price_micro,
            f"purchase-{purchase.pk}-undone",
            actor,
            note=purchase.plan.name,
        )
        count_sale(returned)
    return is_new
