from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api.serializers import AccountQuery, IdField, PeriodBound, Strict
from common.api.views import View
from finance.books.periods import CASH_MOVEMENTS, CREDIT_MOVEMENTS, books_for
from ledger.fields import YuanField


class BooksQuery(AccountQuery):
    team = IdField(required=False)
    from_ = PeriodBound(source="start", is_end=False)
    to = PeriodBound(source="end", is_end=True)


class EndsSerializer(Strict):
    opening = YuanField()
    closing = YuanField()


class RollForwardSerializer(EndsSerializer):
    movements = serializers.DictField(child=YuanField(), help_text="Signed. Zeros are left out")


class BooksSerializer(Strict):
    cash = RollForwardSerializer(help_text=f"Its movements are {', '.join(CASH_MOVEMENTS)}")
    credit = RollForwardSerializer(help_text=f"Its movements are {', '.join(CREDIT_MOVEMENTS)}")
    topups_by_method = serializers.DictField(child=YuanField())
    owed = EndsSerializer(help_text="For advances")


class PeriodBooks(View):
    serializer_class = BooksSerializer
    query = BooksQuery

    def get(self, request: Request) -> Response:
        """The books of the site or of one wallet, by time of posting. A day in `to` is included."""
        return self.answer(books_for(**self.filters()))
