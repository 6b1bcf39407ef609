"""One box for any id."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from accounts.models import Account, Team
from backoffice.base import Column, Table, link, url_of
from billing.models import Call, ParkedCall
from common.forms import IdField
from pricing.models import PricedModel


def find(request: HttpRequest) -> HttpResponse:
    """Go to what has this id, or list the things that do."""
    try:
        id = IdField().clean(request.GET.get("q"))
    except ValidationError:
        return _page(request, refusal=_("Type an account, team, request or trace id."))
    places: list[tuple[str, Any, str, str]] = [
        (_("Account"), Account, "id", url_of(Account, id)),
        (_("Team"), Team, "id", url_of(Team, id)),
        (_("Call"), Call, "request_id", url_of(Call, id)),
        (_("Trace"), Call, "trace_id", url_of(Call, id=id)),
        (_("Parked call"), ParkedCall, "request_id", url_of(ParkedCall, id)),
        (_("Model"), PricedModel, "name", url_of(PricedModel, id)),
    ]
    found = [
        (kind, url)
        for kind, model, field, url in places
        if admin.site.get_model_admin(model).has_view_permission(request)
        and model._default_manager.filter(**{field: id}).exists()
    ]
    if len(found) == 1:
        return redirect(found[0][1])
    columns = [Column(_("kind"), lambda match: match[0]), Column(_("id"), lambda match: link(match[1], id))]
    return (
        _page(request, blocks=[Table(columns, found)])
        if found
        else _page(request, refusal=_("Nothing has the id “%s”.") % id)
    )


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    return render(request, "admin/page.html", admin.site.each_context(request) | {"title": _("Find")} | context)
