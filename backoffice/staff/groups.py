"""The ready-made groups. What no group has (tokens, new API keys, sign-in links, webhooks, staff) is a superuser's."""

from typing import Any

from django.apps import apps
from django.contrib.auth.management import create_permissions
from django.contrib.auth.models import Group, Permission
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Concat

from backoffice.models import ReadyMadeGroup

_READ_PRICES = """
    pricing.view_pricedmodel pricing.view_priceversion pricing.view_plan pricing.view_membership
    pricing.view_deal pricing.view_serviceline pricing.view_holiday
    pricing.view_exchangerate accounts.view_site purchases.view_purchase accounts.view_account accounts.view_team
    billing.view_call billing.view_parkedcall billing.view_dailytotal ledger.view_event
"""
_READ_AND_REVIEW = f"""
    {_READ_PRICES} ledger.view_transfer ledger.change_event accounts.view_apikey billing.view_amendment
    ledger.view_credit billing.view_correction
    rebates.view_earning payments.view_order redemption.view_batch redemption.view_code
    notices.view_alert notices.view_email notices.view_delivery invoices.view_invoicerequest
"""
GROUPS = {
    "support": _READ_AND_REVIEW.split(),
    "finance": f"""
        {_READ_AND_REVIEW} ledger.add_transfer billing.add_amendment billing.change_parkedcall
        accounts.add_account accounts.change_account accounts.add_team accounts.change_team accounts.change_apikey
        payments.query_order redemption.add_batch redemption.change_batch notices.add_alert notices.change_alert
        purchases.add_undoing ledger.add_credit ledger.change_credit billing.add_correction
        invoices.change_invoicerequest
        imports.view_topupfile imports.add_topupfile books.view_journalaccount books.change_journalaccount
        reconciliation.view_paymentbill reconciliation.add_paymentbill
        reconciliation.view_supplierbill reconciliation.add_supplierbill
    """.split(),
    "pricing": f"""
        {_READ_PRICES} pricing.add_pricedmodel pricing.change_pricedmodel pricing.add_plan pricing.change_plan
        pricing.add_deal pricing.change_deal pricing.add_serviceline pricing.change_serviceline pricing.change_holiday
        pricing.add_membership pricing.change_membership pricing.add_exchangerate accounts.change_site
        imports.view_pricefile imports.add_pricefile
    """.split(),
}


def labelled_permissions() -> Any:
    """Each has a `label` as `has_perm` takes it."""
    return Permission.objects.annotate(label=Concat("content_type__app_label", Value("."), "codename"))


@transaction.atomic
def create_groups(**signal: Any) -> None:
    """Make each group once, and give it each of its permissions once. The rest is as the operator has shaped it."""
    for app in apps.get_app_configs():
        create_permissions(app, verbosity=0)  # Django would get to the later apps only after this
    for role, labels in GROUPS.items():
        ready_made, is_new = ReadyMadeGroup.objects.get_or_create(role=role)
        if is_new and not Group.objects.filter(name=role).exists():  # one of the operator's own gains no rights
            ready_made.group = Group.objects.create(name=role)
        new = list(labelled_permissions().filter(label__in=set(labels) - set(ready_made.given)))
        if ready_made.group:
            ready_made.group.permissions.add(*new)
        ready_made.given += [permission.label for permission in new]
        ready_made.save()
