import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from itertools import chain
from typing import Any

from django import forms
from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, ApiKey
from accounts.tokens import key_state
from console import setups
from console.forms import Form
from console.guard import customer_page
from pricing.catalogue import catalogue, listed_models
from pricing.pricebook import current_pricebook
from upstreams.admission import served_models
from upstreams.models import Channel

# Some of these are priced by tokens in and out, as a chat model is.
NOT_FOR_CHAT = re.compile(r"embed|rerank|moderation|image|video|seedance|tts|audio|transcribe|realtime", re.IGNORECASE)
MAX_MODELS_TRIED = 20


class Choices(Form):
    key = forms.ChoiceField(label=_("API key"))
    model = forms.ChoiceField(label=_("Model"), required=False)

    def __init__(self, keys: Sequence[ApiKey], models: Sequence[str], **chosen: Any) -> None:
        super().__init__(initial=chosen)
        self.fields["key"].widget.choices = [(key.pk, f"{key.name} …{key.hint}") for key in keys]
        self.fields["model"].widget.choices = [
            ("", _("One that suits each client")),
            *((name, name) for name in models),
        ]
        if not keys:
            del self.fields["key"]


class Suggestions:
    """Chat models that are on sale to this customer. Prices are worked out only for the few that are tried."""

    def __init__(self, served: dict[str, str], account: Account, line: str | None) -> None:
        self._served, self._account, self._line = served, account, line
        self._names = [name for name in served if not NOT_FOR_CHAT.search(name)]
        self._prices = cache(self._load_prices)

    def for_family(self, family: str) -> str | None:
        newest_first = [name for name in reversed(self._names) if family and family in name.lower()]
        tried = [*newest_first, *self._names][:MAX_MODELS_TRIED]
        by_output = (name for name in tried if Decimal(self._prices(name).get("output_text", 0)))
        by_the_call_or_free = (name for name in tried if self._prices(name).keys() & {"per_call", "output_text"})
        return next(chain(by_output, by_the_call_or_free), None)

    def _load_prices(self, name: str) -> dict[str, str]:
        on_sale = catalogue(listed_models().filter(name=self._served[name]), self._account, self._line)
        return on_sale[0].prices if on_sale else {}


@customer_page
def connect(request: HttpRequest, account: Account) -> HttpResponse:
    if not Channel.objects.exists():
        raise Http404
    keys = [key for key in account.keys.filter(revoked_at=None).order_by("-id") if key_state(key) == "live"]
    key = next((each for each in keys if str(each.pk) == request.GET.get("key")), keys[0] if keys else None)
    line = key.line_id if key else None
    served = served_models(current_pricebook(), key, line)
    asked = request.GET.get("model", "")
    suggestions = Suggestions(served, account, line)
    examples = [
        {"setup": setup, "text": setup.write(settings.PUBLIC_URL, model), "is_native": setup.family in model.lower()}
        for setup in setups.SETUPS
        if (model := asked if asked in served else suggestions.for_family(setup.family))
    ]
    form = Choices(keys, list(served), key=key and key.pk, model=asked)
    context = {"url": settings.PUBLIC_URL, "placeholder": setups.KEY, "key": key, "form": form, "examples": examples}
    return render(request, "console/connect.html", context)
