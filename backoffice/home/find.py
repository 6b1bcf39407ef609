"""One box for any id, name, email, bank reference or key.

The box posts, and what was typed is neither put in an address nor shown again, since it may be a key.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.models import Account, ApiKey, Team
from accounts.tokens import HINT_LENGTH, digest
from backoffice.base import Column, Table, joined, link, url_of
from billing.models import Call, ParkedCall
from common.forms import IdField
from ledger.models import Transfer
from ledger.templatetags.money import yuan
from pricing.catalogue import matching
from pricing.models import PricedModel
from wallets.references import transfers_like

MOST_OF_A_KIND = 20
MAX_TYPED_LENGTH = 254  # of an email address


class Match(NamedTuple):
    url: str
    title: str
    detail: Any = ""


class Place(NamedTuple):
    kind: str
    rows: QuerySet[Any]
    match: Callable[[Any], Match]


def find(request: HttpRequest) -> HttpResponse:
    """Go to the one thing that matches, or list those that do."""
    try:
        text = IdField(max_length=MAX_TYPED_LENGTH).clean((request.POST or request.GET).get("q"))
    except ValidationError:
        return _page(request, refusal=_("Type an id, a name, an email address, a bank reference or a key."))
    found: dict[str, tuple[str, Match]] = {}
    is_cut_short = False
    for place in _places(text):
        if admin.site.get_model_admin(place.rows.model).has_view_permission(request):
            matches = [place.match(row) for row in place.rows[: MOST_OF_A_KIND + 1]]
            is_cut_short |= len(matches) > MOST_OF_A_KIND
            found |= {match.url: (place.kind, match) for match in matches[:MOST_OF_A_KIND]}
    if not found:
        return _page(request, refusal=_("Nothing matches that."))
    if len(found) == 1:
        return redirect(next(iter(found)))
    columns = [
        Column(_("kind"), lambda row: row[0]),
        Column(_("id"), lambda row: link(row[1].url, row[1].title)),
        Column(_("detail"), lambda row: row[1].detail, "wrap"),
    ]
    note = _("There are more. Type more of it.") if is_cut_short else ""
    return _page(request, blocks=[Table(columns, found.values(), note=note)])


def _places(text: str) -> Iterator[Place]:
    """Whole ids come first, so that no number of likenesses can crowd one out."""
    yield Place(_("Account"), Account.objects.filter(pk=text), _owner)
    yield Place(_("Team"), Team.objects.filter(pk=text), _owner)
    yield Place(_("Call"), Call.objects.filter(request_id=text), lambda call: Match(url_of(Call, text), text))
    yield Place(_("Trace"), Call.objects.filter(trace_id=text)[:1], lambda call: Match(url_of(Call, id=text), text))
    yield Place(
        _("Parked call"), ParkedCall.objects.filter(pk=text), lambda call: Match(url_of(ParkedCall, text), text)
    )
    yield Place(_("Model"), PricedModel.objects.filter(name=text), _model)
    yield Place(_("API key"), ApiKey.objects.filter(digest=digest(text)), _key)
    yield Place(_("reference"), transfers_like([text]).select_related("wallet__account", "wallet__team"), _transfer)

    named = Q(pk__istartswith=text) | Q(name__icontains=text)
    yield Place(_("Account"), Account.objects.filter(named | Q(email__icontains=text)).order_by("pk"), _owner)
    yield Place(_("Team"), Team.objects.filter(named).order_by("pk"), _owner)
    yield Place(_("Model"), PricedModel.objects.filter(matching(text)).order_by("name"), _model)
    if len(hint := text.removeprefix("sk-").lstrip("….*")) == HINT_LENGTH:
        yield Place(_("API key"), ApiKey.objects.filter(hint=hint), _key)


def _owner(owner: Account | Team) -> Match:
    return Match(url_of(type(owner), owner.pk), owner.pk, joined([owner.name, getattr(owner, "email", "")], " · "))


def _model(model: PricedModel) -> Match:
    return Match(url_of(PricedModel, model.name), model.name)


def _key(key: ApiKey) -> Match:
    return Match(url_of(ApiKey, key.pk), str(key), key.account_id)


def _transfer(transfer: Transfer) -> Match:
    owner = getattr(transfer.wallet, "account", None) or transfer.wallet.team
    detail = joined([transfer.label, yuan(transfer.amount_micro or -(transfer.owed_micro or 0)), owner.pk], " · ")
    return Match(url_of(Transfer, transfer.pk), transfer.reference, detail)


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    return render(request, "admin/page.html", admin.site.each_context(request) | {"title": _("Find")} | context)
