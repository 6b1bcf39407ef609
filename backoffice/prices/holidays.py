from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import admin
from django.utils import timezone
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, FilterForm, ReadOnlyAdmin, Table, badge, link, url_of
from backoffice.base.model_admin import ListPage
from common.forms import CountField, DayField, IdField
from common.limits import EARLIEST_TIME, LATEST_TIME
from pricing.holidays import Day, holidays_in, set_holiday
from pricing.models import Holiday


class YearFilter(FilterForm):
    year = CountField(
        label=_("year"),
        initial=lambda: timezone.localdate().year,
        min_value=EARLIEST_TIME.year,
        max_value=LATEST_TIME.year,
    )


class DayForm(forms.Form):
    day = DayField(label=_("date"))


class HolidayForm(DayForm):
    name = IdField(label=_("name"), required=False)


class AddHoliday(ActionPage):
    slug, title, icon = "add", _("Add a holiday"), "add"
    permission = "pricing.change_holiday"
    form_class: type[DayForm] = HolidayForm
    is_holiday = True

    year: int | None = None

    def initial(self) -> dict[str, Any]:
        return {"day": self.request.GET.get("day")}

    def perform(self, form: DayForm) -> Any:
        self.year = set_holiday(is_holiday=self.is_holiday, actor=self.actor, **form.cleaned_data).date.year
        return _("Saved.")

    @property
    def parent_url(self) -> str:
        return url_of(Holiday, year=self.year) if self.year else url_of(Holiday)


class RemoveHoliday(AddHoliday):
    slug, title, icon = "remove", _("Remove a holiday"), "event_busy"
    form_class, is_holiday = DayForm, False


def _state(day: Day) -> Any:
    if not day.is_holiday:
        return badge(_("Removed"), "warn")
    return badge(_("Public holiday")) if day.is_public else badge(_("Added"), "good")


def _change(day: Day) -> Any:
    page, text = (RemoveHoliday, _("Remove")) if day.is_holiday else (AddHoliday, _("Put back"))
    return link(url_of(Holiday, page=page.slug, day=day.date), text)


class HolidayList(ListPage):
    def blocks(self) -> Iterable[Any]:
        columns = [
            Column(_("date"), lambda day: f"{day.date} {WEEKDAYS_ABBR[day.date.weekday()]}"),
            Column(_("name"), lambda day: day.name),
            Column(_("state"), _state),
            *([Column("", _change)] if AddHoliday.allows(self.request) else []),
        ]
        yield Table(columns, holidays_in(self.filters.cleaned_data["year"] or timezone.localdate().year))


@admin.register(Holiday)
class HolidayAdmin(ReadOnlyAdmin):
    intro = _(
        "A time window that is marked “except on holidays” does not apply on these days. They are mainland China's"
        " public holidays, with your own changes. Check each new year against the State Council's notice."
    )
    filter_form = YearFilter
    pages = [HolidayList, AddHoliday, RemoveHoliday]
