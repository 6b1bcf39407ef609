from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from backoffice.base import FilterForm, ReadOnlyAdmin, Table, url_of
from backoffice.base.columns import account_column, yuan_column
from common.forms import IdField
from ledger.templatetags.money import yuan
from rebates import services
from rebates.models import Earning, Payable

INVITEE = account_column("pk", _("invitee"))
EARNED = yuan_column(_("earned"), "earned_micro")


class EarningFilter(FilterForm):
    lookups = {"inviter": "invitee__inviter"}

    inviter = IdField(label=_("inviter"))
    invitee = IdField(label=_("invitee"))


@admin.register(Earning)
class EarningAdmin(ReadOnlyAdmin):
    title = _("Rebates")
    intro = _("What each invitee has earned their inviter, less refunds.")
    ordering = ["pk"]
    filter_form = EarningFilter
    columns = [INVITEE._replace(value=lambda row: row.pk), account_column("invitee.inviter_id", _("inviter")), EARNED]
    facts = [INVITEE, *columns[1:]]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Earning]:
        return super().get_queryset(request).select_related("invitee")

    def title_of(self, earning: Earning) -> str:
        return earning.pk


def invitees_of(request: HttpRequest, account: Account) -> Iterator[Any]:
    if not request.user.has_perm("rebates.view_earning"):
        return
    invited = services.invitees(account.pk)
    for table in Table.first_of([INVITEE, "name", EARNED], invited, _("invitees"), url_of(Account, inviter=account.pk)):
        owed = Payable.objects.filter(inviter=account).values_list("owed_micro", flat=True).first()
        amounts = {"earned": yuan(services.total_earned(account.pk)), "owed": yuan(owed or 0)}
        table.note = _("Earned in all: %(earned)s. Still to be paid or set off: %(owed)s.") % amounts
        yield table
