"""What an operator can do about an order."""

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict
from ledger import events
from sales.payments import providers
from sales.payments.crediting import ask_provider
from sales.payments.models import Order
from sales.payments.providers.base import ProviderError


def ask_now(order: Order) -> bool:
    if not (provider := providers.enabled().get(order.provider)):
        raise Conflict(_("This order's provider is off. Set its credentials to ask it."))
    try:
        return ask_provider(provider, order)
    except ProviderError as error:
        raise Conflict(_("Nothing was credited: %s") % error) from None


@transaction.atomic
def close_mismatch(order: Order, note: str, actor: str) -> None:
    if Order.objects.filter(pk=order.pk, is_mismatched=True).update(is_mismatched=False, next_query_at=None):
        detail = {"order": order.number, "note": note}
        events.log("payment.mismatch_closed", actor, account=order.account_id, team=order.team_id or "", detail=detail)
