from typing import Any

from django import forms
from django.contrib import admin
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Facts, PeriodFilter, ReadOnlyAdmin, Table, joined
from backoffice.base.blocks import columns_of
from backoffice.base.columns import account_column, call_column, team_column, yuan_column
from backoffice.base.filters import any_of
from backoffice.calls.overdraws import Overdraws, ReviewAll
from backoffice.log.review import Review
from backoffice.log.vocabulary import EVENT_TYPES
from backoffice.log.wording import detail_lines
from billing.exports import events_csv
from common.forms import IdField
from ledger.models import ADVANCE_LABEL, Event

LINES_IN_A_LIST = 5


def _type(event: Event) -> Any:
    is_advance = (event.detail or {}).get("on_credit")
    return ADVANCE_LABEL if is_advance else EVENT_TYPES.get(event.type, event.type)


TYPE = Column(_("type"), _type)
AMOUNT = yuan_column(_("amount"), "amount_micro")


def _summary(event: Event) -> SafeString:
    lines = detail_lines(event)
    return joined([event.model, *lines[:LINES_IN_A_LIST], "…" if lines[LINES_IN_A_LIST:] else ""], " · ")


SUMMARY = Column(_("detail"), _summary, "wrap")


class EventFilter(PeriodFilter):
    time_field = "occurred_at"

    type = forms.ChoiceField(label=_("type"), choices=lambda: any_of(sorted(EVENT_TYPES.items())))
    actor = IdField(label=_("made by"))
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    model = IdField(label=_("model"))


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    filter_form = EventFilter
    pages = [Review, Overdraws, ReviewAll]
    export = staticmethod(events_csv)
    columns = ["occurred_at", TYPE, account_column("account"), team_column("team"), AMOUNT, "actor", SUMMARY]
    facts = [
        TYPE,
        "occurred_at",
        "actor",
        account_column("account"),
        team_column("team"),
        "model",
        call_column(),
        AMOUNT,
        yuan_column(_("due"), "due_micro"),
        yuan_column(_("charged"), "charged_micro"),
        "reviewed_at",
        "reviewed_by",
        "review_note",
    ]

    def title_of(self, event: Event) -> str:
        return f"{TYPE.value(event)} #{event.pk}"

    def row_blocks(self, request: Any, event: Event) -> Any:
        yield Facts([fact for fact in columns_of(Event, self.facts) if fact.value(event)], event)
        if lines := detail_lines(event):
            yield Table([Column(_("detail"), lambda line: line, "wrap")], lines)
