"""Numbers, days and times as a Chinese keyboard types them, in every form of both sites."""

import re
from datetime import date, time
from decimal import Decimal

import pytest
from django import forms
from django.urls import get_resolver

from common.forms import ClockField, CountField, DayField, MomentField, NumberField, TypedField
from ledger.forms import YuanField
from tests.test_translations import PACKAGES, ROOT


@pytest.mark.parametrize(
    ("field", "typed", "read"),
    [
        (YuanField(), "100。50", 100_500_000),
        (YuanField(), "－１。５", -1_500_000),
        (YuanField(), "　１，２００．５ ", 1_200_500_000),
        (NumberField(), "。5", Decimal("0.5")),
        (NumberField(required=False), "　", None),
        (CountField(), "１２８，０００", 128_000),
        (DayField(), "２０３０－０１－０２", date(2030, 1, 2)),
        (ClockField(), "２２：３０", time(22, 30)),
    ],
)
def test_full_width_characters_are_read(field, typed, read):
    assert field.clean(typed) == read


def test_a_moment_is_read_in_either_width():
    assert MomentField().clean("２０３０－０１－０２ ０８：００") == MomentField().clean("2030-01-02 08:00")


@pytest.mark.parametrize("field", [YuanField(), CountField()])
@pytest.mark.parametrize("typed", ["100,50", "0,500", "1、5", "1 5", "1_0", "10²", "①", "1。2。3", "1万", "-", "."])
def test_what_could_mean_another_number_is_refused(field, typed):
    with pytest.raises(forms.ValidationError, match="number"):
        field.clean(typed)


def descendants(form):
    return [form, *(each for child in form.__subclasses__() for each in descendants(child))]


def test_every_form_reads_numbers_days_and_times_with_these_fields():
    assert get_resolver().url_patterns  # imports every page
    fields = {
        f"{form.__module__}.{form.__name__}.{name}": field
        for form in descendants(forms.Form)
        if form.__module__.partition(".")[0] in PACKAGES
        for name, field in form.base_fields.items()
        if isinstance(field, forms.IntegerField | forms.fields.BaseTemporalField)
    }
    assert len(fields) > 30
    assert [name for name, field in fields.items() if not isinstance(field, TypedField)] == []


def test_no_page_has_a_number_box_or_makes_a_plain_field_as_it_runs():
    plain = re.compile(r"forms\.(NumberInput|(Integer|Decimal|Float|Date|Time|DateTime)Field)\b|type\W+number\b")
    sources = [path for package in PACKAGES for kind in ("py", "html") for path in (ROOT / package).rglob(f"*.{kind}")]
    pages = [path for path in sources if path.relative_to(ROOT).parts[0] in ("backoffice", "console")]
    assert len(pages) > 100
    assert [str(path.relative_to(ROOT)) for path in pages if plain.search(path.read_text())] == []
