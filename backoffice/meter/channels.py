from collections.abc import Iterator
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base import ActionPage, Column, EditPage, Facts, Preview, ReadOnlyAdmin, Table, badge, link, url_of
from backoffice.prices.below_cost import AsksBelowCost
from common.forms import IdField, NamesField
from ledger.models import Event
from pricing.models import PricedModel, ServiceLine
from pricing.pricebook import current_pricebook
from upstreams import channels
from upstreams.models import MAX_URL_LENGTH, Channel
from upstreams.probe import probe

LATEST_REFUSALS = 5
MODELS_IN_LIST = 6


class RenamesField(forms.CharField):
    """A line for each pair, as `ours = theirs`."""

    widget = forms.Textarea({"rows": 2})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{ours} = {theirs}" for ours, theirs in value.items()) if isinstance(value, dict) else value

    def to_python(self, value: Any) -> Any:
        lines = (self.prepare_value(value) or "").replace("＝", "=").splitlines()
        pairs = [[name.strip() for name in line.split("=")] for line in lines if line.strip()]
        if any(len(pair) != 2 for pair in pairs):
            raise forms.ValidationError(_("Write each line as: your name = the upstream's name"))
        return dict(pairs)

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial) or "").split() != (data or "").split()


class ChannelForm(forms.Form):
    name = IdField(label=_("name"), help_text=_("Its calls are logged under this name, and a deal sets their cost."))
    url = forms.CharField(
        label=_("address"),
        max_length=MAX_URL_LENGTH,
        help_text=_("Your gateway's or a vendor's, such as http://127.0.0.1:3000 or https://api.deepseek.com."),
    )
    key = forms.CharField(
        label=_("the upstream's key"),
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("It is never shown again."),
    )
    models = NamesField(label=_("models"), initial=["*"], help_text=_("One to a line. A name may end in *."))
    upstream_models = RenamesField(
        label=_("the upstream's names"),
        required=False,
        help_text=_("Only where they differ. Write each line as: your name = the upstream's name"),
    )
    line = forms.ModelChoiceField(
        ServiceLine.objects.all(),
        label=pgettext_lazy("service", "line"),
        required=False,
        empty_label=pgettext_lazy("line", "None"),
        help_text=_("It serves only the keys that have the same line."),
    )
    paused = forms.BooleanField(label=_("paused"), required=False)


class ChannelPage(AsksBelowCost):
    """A model's cost is that of the channel that it is sent to."""

    def ask(self, form: Any, preview: Preview) -> HttpResponseBase:
        form.fields["key"].widget.render_value = True  # or confirming would drop the key that was just typed
        return super().ask(form, preview)


class NewChannel(ChannelPage):
    slug, title, icon = "add", _("Add a channel"), "add"
    permission, form_class = "upstreams.add_channel", ChannelForm

    def perform(self, form: Any) -> Any:
        self.row = channels.create_channel(self.actor, **form.cleaned_data)
        return _("Saved. Customers' clients can now call %s/v1.") % settings.PUBLIC_URL


class EditChannel(ChannelPage, EditPage):
    permission, form_class = "upstreams.change_channel", ChannelForm

    def initial(self) -> dict[str, Any]:
        return super().initial() | {"key": ""}

    def make_form(self, *posted: Any) -> Any:
        form = super().make_form(*posted)
        form.fields["key"].help_text = _("Leave it blank to keep the present one.")
        form.fields["key"].show_hidden_initial = False
        return form

    def save(self, **changes: Any) -> None:
        channels.update_channel(self.row, self.actor, **changes)


class TestChannel(ActionPage):
    slug, title, icon = "test", _("Test"), "network_check"
    intro = _("Asks the upstream for its list of models, with this channel's key. That costs nothing.")
    permission, of_row = "upstreams.change_channel", True

    def perform(self, form: Any) -> Any:
        found = probe(self.row)
        if found.missing:
            messages.warning(self.request, _("The upstream does not list: %s.") % ", ".join(found.missing))
        counts = {"milliseconds": found.milliseconds, "models": len(found.models)}
        return _("The upstream took the key, and listed %(models)d models in %(milliseconds)d ms.") % counts


class DeleteChannel(AsksBelowCost):
    slug, title, icon = "delete", _("Delete"), "delete"
    intro = _("Its calls stay in the log.")
    permission = "upstreams.delete_channel"
    of_row = is_dangerous = True

    def perform(self, form: Any) -> Any:
        channels.delete_channel(self.row, self.actor)
        self.row = None
        return _("The channel is deleted.")


def _first_models(channel: Channel) -> str:
    return ", ".join(channel.models[:MODELS_IN_LIST]) + ("…" if channel.models[MODELS_IN_LIST:] else "")


_STATE = Column(_("state"), lambda channel: badge(_("Paused"), "warn") if channel.paused else badge(_("On"), "good"))


@admin.register(Channel)
class ChannelAdmin(ReadOnlyAdmin):
    intro = _("Customers' calls to this site's /v1 are billed, and forwarded to the channel that best fits the model.")
    ordering = ["name"]
    columns = ["name", "url", Column(_("models"), _first_models, "wrap"), "line", _STATE]
    facts = [
        "name",
        "url",
        Column(_("models"), lambda channel: ", ".join(channel.models), "wrap"),
        Column(
            _("the upstream's names"), lambda channel: RenamesField().prepare_value(channel.upstream_models), "wrap"
        ),
        "line",
        _STATE,
        "created_at",
    ]
    pages = [NewChannel, TestChannel, EditChannel, DeleteChannel]

    def row_blocks(self, request: HttpRequest, row: Channel) -> Iterator[Facts | Table]:
        yield from super().row_blocks(request, row)
        names = current_pricebook().names
        if unpriced := [name for name in row.models if not name.endswith("*") and not names.find(name)]:
            set_price = Column("", lambda name: link(url_of(PricedModel, page="add", name=name), _("Set its price")))
            yield Table([Column(_("model"), str), set_price], unpriced, _("Not served until they have a price"))
        refusals = Event.objects.filter(type=channels.CHANNEL_REFUSED, detail__channel=row.name).order_by(
            "-occurred_at"
        )
        if latest := list(refusals[:LATEST_REFUSALS]):
            columns = [
                Column(_("time"), lambda event: event.occurred_at),
                Column(_("status"), lambda event: event.detail["status"]),
                Column(_("reason"), lambda event: event.detail["reason"], "wrap"),
            ]
            yield Table(columns, latest, _("The upstream refused the site"))
