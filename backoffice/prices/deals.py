"""Deals: what a channel costs the site, and the contract prices of an account or a team."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Account, Owner
from backoffice.base import Column, EditPage, FilterForm, ReadOnlyAdmin, Table, badge, joined, link_to, url_of
from backoffice.base.filters import any_of
from backoffice.prices.below_cost import AsksBelowCost
from backoffice.prices.definition_editor import Editor, EditorPage
from backoffice.prices.definitions import definition_blocks
from common import db
from common.errors import Invalid, Refusal
from common.forms import FactorField, IdField, MomentField
from ledger.money import plain
from pricing import deals, services
from pricing.models import Deal, PricedModel, ServiceLine

_PARTIES = {"channel": _("channel"), "account": _("account"), "team": _("team")}


class DealForm(forms.Form):
    heading = _("deal")
    field_order = ["kind", "party", "model", "group", "factor"]

    kind = forms.ChoiceField(
        label=_("With"),
        choices=[
            ("channel", _("A channel: it sets your cost")),
            ("account", _("An account: it sets what is due")),
            ("team", _("A team: it sets what is due from its members")),
        ],
    )
    party = IdField(label=_("Its name or id"))
    model = IdField(label=_("model"))
    line = forms.ModelChoiceField(
        ServiceLine.objects.all(),
        label=pgettext_lazy("service", "line"),
        required=False,
        help_text=_("A customer's deal covers calls with no line, unless it names one."),
    )
    usd_cny = FactorField(
        label=_("yuan for one US dollar"), unit=_("yuan"), required=False, help_text=_("Blank: the day's rate.")
    )
    starts_at = MomentField(label=_("starts at"), required=False, help_text=_("Blank: from now."))
    ends_at = MomentField(label=_("ends at"), required=False, help_text=_("Blank: it does not end."))

    def terms(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        party = {given.pop("kind"): given.pop("party")}
        return given | party | {"line": given["line"] and given["line"].name}


class FactorDealForm(DealForm):
    model = IdField(label=_("model"), required=False, help_text=_("Blank: every model, or every one of the group."))
    group = IdField(label=_("model group"), required=False)
    factor = FactorField(
        label=_("Factor on the list prices"), help_text=_("No plan, multiplier or discount applies on top of a deal.")
    )


def _asked_for(request: HttpRequest) -> dict[str, Any]:
    """A link from a party's or a model's page fills the form in."""
    kind = next((kind for kind in _PARTIES if kind in request.GET), "channel")
    return {"kind": kind, "party": request.GET.get(kind), "model": request.GET.get("model")}


def _on_the_party(refusal: Refusal) -> Refusal:
    return Invalid(refusal.message, "party") if refusal.param in _PARTIES else refusal


class AddDeal(AsksBelowCost):
    slug, title, icon = "add", _("New deal by a factor"), "add"
    permission, form_class = "pricing.add_deal", FactorDealForm

    def initial(self) -> dict[str, Any]:
        return _asked_for(self.request)

    def show_refusal(self, form: Any, refusal: Refusal) -> None:
        super().show_refusal(form, _on_the_party(refusal))

    def perform(self, form: FactorDealForm) -> Any:
        self.row = deals.create_deal(self.actor, **form.terms())
        return _("The deal is made.")


class AddPricedDeal(EditorPage):
    slug, title, icon = "add-prices", _("New deal with its own prices"), "add"
    permission = "pricing.add_deal"
    price_advice = _("These are final: no multiplier, plan or discount applies, and no change of list prices.")

    def make_form(self, *posted: Any) -> Editor:
        data, asked = posted[0] if posted else None, _asked_for(self.request)
        name = asked["model"] or ""
        model = PricedModel.objects.filter(name=name).first() if name.isprintable() else None
        listed = services.version_at(model, db.now()).fields if model else {}
        editor = Editor(data, DealForm(data, initial=asked), listed, has_calculator=False)
        del editor.definition.fields["group"], editor.definition.fields["multiplier"]
        return editor

    def show_refusal(self, form: Editor, refusal: Refusal) -> None:
        refusal.param = refusal.param and refusal.param.removeprefix("definition.")
        super().show_refusal(form, _on_the_party(refusal))

    def perform(self, form: Any) -> Any:
        self.row = deals.create_deal(self.actor, definition=form.fields(), **form.head.terms())
        return _("The deal is made.")


class EndForm(forms.Form):
    ends_at = MomentField(label=_("ends at"), required=False, help_text=_("Blank: it does not end."))


class SetDealEnd(AsksBelowCost, EditPage):
    title, permission, form_class = _("Change the end"), "pricing.change_deal", EndForm
    intro = _("Nothing else in a deal can change. For other terms, make a new deal: the one that started last counts.")

    def save(self, **changes: Any) -> None:
        if changes:
            deals.end_deal(self.row, changes["ends_at"], self.actor)


class EndDealNow(AsksBelowCost):
    slug, title, icon = "end", _("End now"), "block"
    intro = _("Later calls are priced without this deal. Those that are settled keep their bills.")
    permission, of_row, is_dangerous = "pricing.change_deal", True, True

    @classmethod
    def suits(cls, deal: Deal) -> bool:
        return not _has_ended(deal)

    def perform(self, form: forms.Form) -> Any:
        if self.suits(self.row):
            deals.end_deal(self.row, db.now(), self.actor)
        return _("Saved.")


def _has_ended(deal: Deal) -> bool:
    return deal.ends_at is not None and deal.ends_at <= max(timezone.now(), deal.starts_at)


def _state(deal: Deal) -> Any:
    if _has_ended(deal):
        return badge(_("Ended"))
    return badge(_("Scheduled"), "warn") if deal.starts_at > timezone.now() else badge(_("In force"), "good")


def _party(deal: Deal) -> Any:
    if deal.channel:
        return joined([badge(_("channel")), deal.channel])
    kind = "account" if deal.account_id else "team"
    return joined([badge(_PARTIES[kind]), link_to(f"accounts.{kind}", deal.account_id or deal.team_id)])


def _scope(deal: Deal) -> Any:
    group = _("The group %s") % deal.group if deal.group else _("Every model")
    line = deal.line_id and _("on the line %s") % deal.line_id
    return joined([link_to(PricedModel, deal.model.name) if deal.model else group, line])


def _terms(deal: Deal) -> Any:
    prices = _("Its own prices") if deal.factor is None else _("List prices × %s") % plain(deal.factor)
    return joined([prices, deal.usd_cny and f"$1 = ¥{plain(deal.usd_cny)}"], " · ")


COLUMNS: list[Any] = [
    Column(_("With"), _party),
    Column(_("applies to"), _scope),
    Column(_("terms"), _terms),
    Column(_("state"), _state),
    "starts_at",
    "ends_at",
]


class DealFilter(FilterForm):
    lookups = {
        "model": "model__name",
        "side": lambda side: Q(channel__isnull=side != "channel"),
        "live": lambda _ticked: Q(ends_at=None) | Q(ends_at__gt=Now()),
    }

    side = forms.ChoiceField(
        label=_("With"), choices=any_of([("channel", _("Channels")), ("customer", _("Customers"))])
    )
    channel = IdField(label=_("channel"))
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    model = IdField(label=_("model"))
    live = forms.BooleanField(label=_("Not ended"))


@admin.register(Deal)
class DealAdmin(ReadOnlyAdmin):
    intro = _(
        "A channel's deal sets your cost, and a customer's what is due. An account's comes before its team's,"
        " and a model's before a group's before a general one."
    )
    filter_form = DealFilter
    pages = [AddDeal, AddPricedDeal, SetDealEnd, EndDealNow]
    columns = [Column(_("deal"), lambda deal: f"#{deal.pk}"), *COLUMNS]
    facts = [*COLUMNS, "actor", "created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Deal]:
        return super().get_queryset(request).select_related("model")

    def buttons(self, request: HttpRequest, row: Any = None) -> list[dict[str, Any]]:
        buttons = super().buttons(request, row)
        chosen = {name: request.GET[name] for name in (*_PARTIES, "model") if request.GET.get(name)}
        for button in buttons if row is None else ():
            button["url"] = url_of(Deal, page=button["page"].slug, **chosen)
        return buttons

    def row_blocks(self, request: HttpRequest, deal: Deal) -> Iterator[Any]:
        yield from super().row_blocks(request, deal)
        if definition := deal.definition:
            yield from definition_blocks(definition, _("Its own prices"))


def deals_of(request: HttpRequest, owner: Owner) -> Iterable[Table]:
    """A panel for an account's or a team's page. An account is also shown its team's."""
    named = {owner.kind: owner.pk}
    its_teams = Q(team=owner.team_id) if isinstance(owner, Account) and owner.team_id else Q()
    return _panel(request, Q(**named) | its_teams, named)


def deals_on(request: HttpRequest, model: PricedModel) -> Iterable[Table]:
    return _panel(request, Q(model=model), {"model": model.name})


def _panel(request: HttpRequest, condition: Q, filters: dict[str, Any]) -> list[Table]:
    if not request.user.has_perm("pricing.view_deal"):
        return []
    rows = Deal.objects.filter(condition).select_related("model").order_by("-id")
    first = Column(_("deal"), lambda deal: link_to(Deal, deal.pk, f"#{deal.pk}"))
    return Table.first_of([first, *COLUMNS], rows, _("deals"), url_of(Deal, **filters))


class OfferDeal(AddDeal):
    """On an account's or a team's page."""

    slug, title, icon, of_row = "deal", _("New deal"), "handshake", True

    def initial(self) -> dict[str, Any]:
        return {"kind": self.row.kind, "party": self.row.pk}

    def make_form(self, *posted: Any) -> Any:
        form = super().make_form(*posted)
        form.fields["kind"].disabled = form.fields["party"].disabled = True
        return form

    def perform(self, form: FactorDealForm) -> Any:
        deals.create_deal(self.actor, **form.terms())
        return _("The deal is made.")
