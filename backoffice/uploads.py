"""The two pages of every import: one takes the file, and the other shows what it would change and confirms that."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, ReadOnlyAdmin, Table
from imports import uploads
from imports.preview import Preview, Remark


class UploadPage(ActionPage):
    slug = "upload"
    title = _("Upload a file")
    submit = _("Preview")
    icon = "upload_file"

    def perform(self, form: Any) -> HttpResponseBase:
        upload = uploads.store(self.model_admin.model, actor=self.actor, **form.cleaned_data)
        return redirect(self.model_admin.url_of_row(upload))


class ConfirmForm(forms.Form):
    fingerprint = forms.CharField(widget=forms.HiddenInput)


class PreviewPage(ActionPage):
    slug = "change"
    title = _("Preview")
    of_row = True
    is_button = False
    form_class = ConfirmForm
    template_name = "imports/preview.html"
    done: Any  # says how many changes were made

    @cached_property
    def planned(self) -> Preview:
        return uploads.preview_of(self.row)

    def remarks(self) -> Iterator[Table]:
        yield from _remarks(_("Not taken"), _("Cause"), self.planned.not_taken)
        yield from _remarks(_("Please check"), _("Remark"), self.planned.notes)

    def perform(self, form: Any) -> HttpResponseBase:
        made, refused = uploads.confirm(self.row, form.cleaned_data["fingerprint"], self.actor)
        messages.success(self.request, self.done % made)
        for remark in refused:
            messages.error(self.request, f"{remark.subject}: {remark.text}")
        return redirect(self.parent_url)


def _remarks(title: Any, heading: Any, remarks: Sequence[Remark]) -> Iterator[Table]:
    if remarks:
        columns = [Column(_("Where"), itemgetter(0)), Column(heading, itemgetter(1), "wrap")]
        yield Table(columns, remarks, title, is_short=True)


class UploadsAdmin(ReadOnlyAdmin):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return self.model.objects.defer("content")
