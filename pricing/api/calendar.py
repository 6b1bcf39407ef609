"""What is set by the day: exchange rates and holidays."""

from datetime import date
from typing import Any

from django.shortcuts import get_object_or_404
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api.serializers import FactorField, IdField, Query, Strict
from common.api.views import ListView, View
from common.errors import Invalid
from common.limits import EARLIEST_TIME, LATEST_TIME
from pricing import holidays, services
from pricing.models import ExchangeRate


class ExchangeRateSerializer(Strict):
    date = serializers.DateField(read_only=True)
    usd_cny = FactorField()


class ExchangeRates(ListView):
    queryset = ExchangeRate.objects.order_by("-date")
    serializer_class = ExchangeRateSerializer


class OneExchangeRate(View):
    serializer_class = ExchangeRateSerializer

    def get(self, request: Request, day: str) -> Response:
        return self.answer(get_object_or_404(ExchangeRate, date=_read_date(day)))

    @extend_schema(responses={200: ExchangeRateSerializer, 201: ExchangeRateSerializer})
    def put(self, request: Request, day: str) -> Response:
        """The rate holds from this day, given as YYYY-MM-DD, until the next that has one."""
        dated, usd_cny = _read_date(day), self.body()["usd_cny"]
        doubts = services.doubts_about_rate(dated, usd_cny)
        rate, is_new = services.set_exchange_rate(dated, usd_cny, self.caller.actor)
        return self.answer(rate, 201 if is_new else 200, doubts)

    def delete(self, request: Request, day: str) -> Response:
        """Its days take the rate before it. Calls that are settled keep their bills."""
        services.delete_exchange_rate(get_object_or_404(ExchangeRate, date=_read_date(day)), self.caller.actor)
        return Response(status=204)


class HolidaySerializer(Strict):
    date = serializers.DateField(read_only=True)
    name = IdField(required=False, allow_blank=True)
    is_holiday = serializers.BooleanField(default=True)
    is_public = serializers.BooleanField(read_only=True, help_text="Whether it is one of China's public holidays")


class HolidayQuery(Query):
    year = serializers.IntegerField(
        required=False, min_value=EARLIEST_TIME.year, max_value=LATEST_TIME.year, help_text="This year by default"
    )


class Holidays(ListView):
    """One year's public holidays, with the dates that were added or removed."""

    serializer_class = HolidaySerializer
    query = HolidayQuery

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        days = holidays.holidays_in(self.filters().get("year", timezone.localdate().year))
        return Response({"results": HolidaySerializer(days, many=True).data, "next": None})


class OneHoliday(View):
    serializer_class = HolidaySerializer

    def get(self, request: Request, day: str) -> Response:
        return self.answer(holidays.day_of(_read_date(day)))

    def put(self, request: Request, day: str) -> Response:
        """Make this day, given as YYYY-MM-DD, a holiday. With `is_holiday` false, make it an ordinary day."""
        return self.answer(holidays.set_holiday(_read_date(day), actor=self.caller.actor, **self.body()))


def _read_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise Invalid("Give the date as YYYY-MM-DD.", "date") from None
