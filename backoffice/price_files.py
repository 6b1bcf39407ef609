from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Figure, Figures, Table
from backoffice.uploads import PreviewPage, UploadPage, UploadsAdmin
from common.forms import FactorField, IdField, NoteField
from imports.differences import PARAGRAPH
from imports.models import PriceFile
from imports.preview import Change

PERMISSION = "imports.add_pricefile"


def _change_cell(change: Change) -> str:
    lines = format_html_join("", "<br>{}", ((line,) for line in change.description.split(PARAGRAPH)))
    return format_html("<strong>{}</strong>{}", change.subject, lines)


class PriceFileForm(forms.Form):
    source = forms.ChoiceField(
        label=_("source"),
        choices=[
            ("litellm", _("LiteLLM's model_prices_and_context_window.json")),
            ("new-api", _("The answer of new-api's /api/pricing")),
        ],
        initial="litellm",
        widget=forms.RadioSelect,
    )
    file = forms.FileField(label=_("file"), widget=forms.FileInput({"accept": ".json,.gz", "data-compress": True}))
    patterns = NoteField(
        label=_("models to take"),
        required=False,
        help_text=_("For LiteLLM's file: names with spaces between them, such as gpt-5* deepseek/*."),
    )
    drop_prefix = IdField(
        label=_("prefix to drop"), required=False, help_text=_("With deepseek/, deepseek/chat is named chat here.")
    )
    rate = FactorField(
        unit="",
        label=_("yuan for a dollar"),
        required=False,
        help_text=_("For LiteLLM's file it sets today's exchange rate. For new-api it converts the prices to yuan."),
    )
    zero_is_free = forms.BooleanField(label=_("a price of 0 means free"), required=False, help_text="--zero-is-free")
    overwrite = forms.BooleanField(
        label=_("also replace prices that were set by hand"), required=False, help_text="--overwrite"
    )


class UploadPrices(UploadPage):
    intro = _("No price changes until you confirm the preview. Your multipliers, groups and aliases are kept.")
    permission = PERMISSION
    form_class = PriceFileForm
    template_name = "imports/upload_prices.html"


class PreviewPrices(PreviewPage):
    permission = PERMISSION
    done = _("Changes made: %d.")

    @property
    def submit(self) -> str:
        return _("Make the changes (%d)") % len(self.planned.changes)

    def blocks(self) -> Iterator[Any]:
        planned = self.planned
        counts = {
            _("To change"): len(planned.changes),
            _("Unchanged"): planned.unchanged,
            _("Not taken"): len(planned.not_taken),
        }
        yield Figures([Figure(label, count) for label, count in counts.items()])
        yield from self.remarks()
        if planned.changes:
            yield Table([Column(_("What changes"), _change_cell, "wrap")], planned.changes, _("To change"))


@admin.register(PriceFile)
class PriceFileAdmin(UploadsAdmin):
    intro = _("Take many models' prices from LiteLLM or new-api. Upload a newer file to bring them up to date.")
    columns = ["name", "source", "patterns", "actor", "created_at", "confirmed_at"]
    pages = [UploadPrices, PreviewPrices]
