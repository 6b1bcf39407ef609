"""Giving credit, voiding it, and the list of all credits."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base import (
    ActionPage,
    Column,
    Facts,
    Figure,
    Figures,
    PeriodFilter,
    Preview,
    ReadOnlyAdmin,
    badge,
    count_up_to,
    url_of,
)
from backoffice.base.columns import MAX_ROWS_TOTALLED, TOO_MANY_TO_TOTAL, account_column, team_column, yuan_column
from backoffice.base.confirming import new_reference, rehearsal
from backoffice.base.filters import any_of
from backoffice.money.postings import OwnersAction, result_figures
from common.errors import Conflict
from common.forms import IdField, MomentField, NoteField
from ledger.forms import YuanField
from ledger.models import WALLET_OWNER, Credit, CreditKind
from ledger.templatetags.money import yuan
from pricing.groups import model_groups
from wallets import credits

ENDS = Column(_("expires at"), lambda credit: credit.expires_at or _("No end date"))
GROUPS = Column(_("model groups"), lambda credit: ", ".join(credit.groups) if credit.groups else _("All"), "wrap")
REMAINING = yuan_column(_("remaining"), lambda credit: 0 if _has_ended(credit) else credit.remaining_micro)

LIVE, SPENT = pgettext_lazy("credit", "Live"), pgettext_lazy("credit", "Used up")
EXPIRED, ENDED = pgettext_lazy("credit", "Expired"), pgettext_lazy("credit", "Ended early")
_IN_TIME = Q(expires_at=None) | Q(expires_at__gt=Now())
_STATES = {
    "live": (LIVE, _IN_TIME & Q(has_money=True)),
    "spent": (SPENT, _IN_TIME & Q(has_money=False, ended_at=None)),
    "expired": (EXPIRED, Q(expires_at__lte=Now(), ended_at=None)),
    "ended": (ENDED, Q(ended_at__isnull=False)),
}


def _has_ended(credit: Credit) -> bool:
    return credit.has_ended(timezone.now())


def _state(credit: Credit) -> Any:
    if _has_ended(credit):
        return badge(ENDED if credit.ended_at else EXPIRED)
    return badge(LIVE, "good") if credit.remaining_micro else badge(SPENT)


class GiftForm(forms.Form):
    amount = YuanField(label=_("amount"))
    expires_at = MomentField(label=_("expires at"), required=False, help_text=_("Blank: it never expires."))
    groups = forms.MultipleChoiceField(
        label=_("model groups"),
        choices=lambda: [(group, group) for group in model_groups()],
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text=_("With none ticked, it pays for every model."),
    )
    note = NoteField(label=_("note"), required=False, help_text=_("The customer sees this on the statement."))
    reference = IdField(initial=new_reference, widget=forms.HiddenInput)


class GiveCredit(OwnersAction):
    slug, title, icon = "credit", _("Give credit"), "redeem"
    intro = _("Credit pays for calls before cash does. It is never paid out, buys no plan and earns no rebate.")
    permission, form_class = "ledger.add_credit", GiftForm

    def make_form(self, *posted: Any) -> GiftForm:
        form = super().make_form(*posted)
        if not list(form.fields["groups"].choices):
            del form.fields["groups"]
        return form

    def grant(self, given: dict[str, Any]) -> tuple[Credit, bool]:
        terms = {"expires_at": given["expires_at"], "groups": given.get("groups") or None, "note": given["note"]}
        return credits.grant(self.row, given["amount"], given["reference"], self.actor, **terms)

    def preview(self, form: GiftForm) -> Preview | None:
        with rehearsal():
            credit, is_new = self.grant(form.cleaned_data)
            figures = result_figures(self.row, credit.amount_micro)
        return Preview([figures, Facts([ENDS, GROUPS], credit)]) if is_new else None

    def perform(self, form: GiftForm) -> str:
        credit, is_new = self.grant(form.cleaned_data)
        message = _("Gave %s of credit.") if is_new else _("This form has given its %s already, and gave no more.")
        return message % yuan(credit.amount_micro)


class VoidForm(forms.Form):
    reason = NoteField(label=_("reason"), help_text=_("The customer sees this on the statement."))


class VoidCredit(ActionPage):
    slug, title, icon = "void", pgettext_lazy("credit", "Void"), "block"
    intro = _("What remains lapses now, and so does whatever is later refunded to it. This cannot be undone.")
    permission, of_row, form_class, is_dangerous = "ledger.change_credit", True, VoidForm, True

    @classmethod
    def suits(cls, credit: Credit) -> bool:
        return not _has_ended(credit)

    def blocks(self) -> Iterable[Any]:
        yield Facts([yuan_column(_("amount"), "amount_micro"), REMAINING, ENDS, GROUPS], self.row)

    def preview(self, form: VoidForm) -> Preview:
        if not self.suits(self.row):
            raise Conflict(str(_("This credit has ended already.")))
        with rehearsal():
            lapsed = credits.end(Credit.objects.get(pk=self.row.pk), form.cleaned_data["reason"], self.actor)
            return Preview([result_figures(credits.owner_of(self.row), -lapsed)])

    def perform(self, form: VoidForm) -> str:
        lapsed = credits.end(self.row, form.cleaned_data["reason"], self.actor)
        return _("The credit is void, and %s has lapsed.") % yuan(lapsed)

    @property
    def parent_url(self) -> str:
        owner = credits.owner_of(self.row)
        return url_of(type(owner), owner.pk)

    def trail(self) -> list[tuple[str, Any]]:
        return [super().trail()[0], (super().parent_url, str(self.row))]


class CreditFilter(PeriodFilter):
    lookups = {"state": lambda state: _STATES[state][1], "account": "wallet__account", "team": "wallet__team"}

    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    kind = forms.ChoiceField(label=_("kind"), choices=any_of(CreditKind.choices))
    state = forms.ChoiceField(label=_("state"), choices=any_of((name, each[0]) for name, each in _STATES.items()))
    reference = IdField(label=_("reference"))


@admin.register(Credit)
class CreditAdmin(ReadOnlyAdmin):
    intro = _("Give credit on an account's or a team's page. An allowance is listed once a call has drawn on it.")
    filter_form = CreditFilter
    pages = [VoidCredit]
    columns = [
        "created_at",
        account_column("account"),
        team_column("team"),
        "kind",
        yuan_column(_("amount"), "amount_micro"),
        REMAINING,
        ENDS,
        Column(_("state"), _state),
        "note",
    ]
    facts = [
        *columns,
        yuan_column(_("credit spent"), "spent_micro"),
        yuan_column(_("lapsed"), "lapsed_micro"),
        GROUPS,
        "ended_at",
        "reference",
        "actor",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Credit]:
        return super().get_queryset(request).annotate(**WALLET_OWNER)

    def list_blocks(self, request: HttpRequest, rows: QuerySet[Credit]) -> Iterator[Any]:
        yield _totals(rows)
        yield from super().list_blocks(request, rows)


def _totals(rows: QuerySet[Credit]) -> Figures:
    if count_up_to(rows, MAX_ROWS_TOTALLED + 1) > MAX_ROWS_TOTALLED:
        return Figures([Figure(_("total"), "—", TOO_MANY_TO_TOTAL)])
    given, spent, remaining = rows.aggregate(
        given=Sum("amount_micro", default=0),
        spent=Sum(credits.SPENT, default=0),
        remaining=Sum("remaining_micro", filter=_IN_TIME, default=0),
    ).values()
    sums = {
        _("total"): given,
        _("credit spent"): spent,
        _("lapsed"): given - spent - remaining,
        _("remaining"): remaining,
    }
    return Figures([Figure(label, yuan(micro)) for label, micro in sums.items()])
