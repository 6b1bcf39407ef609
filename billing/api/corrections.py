from drf_spectacular.utils import extend_schema
from msgspec.structs import asdict
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from billing import corrections
from billing.models import Correction
from common.api.serializers import IdField, NoteField, PeriodBound, Query, Strict, TimeField
from common.api.views import DetailView, ListView
from ledger.fields import YuanField

MOST_ACCOUNTS_SHOWN = 1000
CORRECTIONS = Correction.objects.select_related("model").order_by("-id")


class CorrectionOrderSerializer(Query):
    reference = IdField(help_text="Corrects once, however often it is sent")
    reason = NoteField(help_text="Customers whose bills change see this")
    from_ = PeriodBound(source="start", is_end=False, required=True)
    to = PeriodBound(source="end", is_end=True, required=True)
    model = IdField(required=False, help_text="Only a model that is named takes its present prices")
    channel = IdField(required=False)
    account = IdField(required=False)
    collect = serializers.BooleanField(default=False, help_text="Let a higher bill stand, and take the rise")
    dry_run = serializers.BooleanField(default=False)


class _SumsSerializer(Strict):
    calls = serializers.IntegerField(help_text="How many change")
    returned = YuanField(source="returned_micro")
    collected = YuanField(source="collected_micro")
    cost_change = YuanField(source="cost_change_micro")


class AccountSumsSerializer(_SumsSerializer):
    account = IdField()


class CorrectionSerializer(_SumsSerializer, Query):
    id = serializers.IntegerField(allow_null=True, help_text="Null for a dry run")
    reference = IdField()
    reason = NoteField()
    from_ = TimeField(source="start")
    to = TimeField(source="end")
    model = IdField(allow_null=True)
    channel = serializers.CharField(allow_blank=True)
    account = IdField(source="account_id", allow_null=True)
    collect = serializers.BooleanField()
    matching = serializers.IntegerField()
    examined = serializers.IntegerField()
    unpriceable = serializers.IntegerField(help_text="Calls that could not be priced again, and stay as they are")
    actor = serializers.CharField()
    created_at = TimeField()
    finished_at = TimeField(allow_null=True, help_text="While it is null, the figures are those so far")
    accounts = AccountSumsSerializer(many=True, required=False, help_text="Of a dry run: the 1,000 most affected")


class Corrections(ListView):
    """Newest first."""

    queryset = CORRECTIONS
    serializer_class = CorrectionSerializer

    @extend_schema(request=CorrectionOrderSerializer, responses={200: CorrectionSerializer})
    def post(self, request: Request) -> Response:
        """Price a period's calls again. A large correction goes on in the background."""
        body = self.body(CorrectionOrderSerializer)
        is_dry_run = body.pop("dry_run")
        correction = corrections.draft(actor=self.caller.actor, **body)
        if not is_dry_run:
            return self.answer(corrections.order(correction))
        preview = corrections.preview(correction)
        accounts = [asdict(sums) | {"account": account} for account, sums in preview.most_affected(MOST_ACCOUNTS_SHOWN)]
        return self.answer(vars(correction) | {"model": correction.model, "accounts": accounts})


class OneCorrection(DetailView):
    """A correction and its progress."""

    queryset = CORRECTIONS
    serializer_class = CorrectionSerializer
