from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.models import Account, ApiKey
from accounts.owners import find_account
from common.api.serializers import AccountQuery, IdField, Strict, TimeField
from common.api.views import ListView, View
from common.credentials import CUSTOMER, OPERATOR
from common.errors import Forbidden, NotFound
from common.limits import MAX_NOTE_LENGTH
from ledger.fields import YuanField
from pricing.services import MAX_PLAN_DAYS
from sales.purchases import renewals, services, undoing
from sales.purchases.models import Obstacle, Purchase
from sales.purchases.offers import offers


class OfferSerializer(Strict):
    plan = IdField()
    price = YuanField(source="plan.price_micro")
    days = serializers.IntegerField(source="plan.days")
    starts_at = TimeField(allow_null=True, help_text="If bought now. Null if the caller has the plan with no end")
    ends_at = TimeField(allow_null=True)
    lowest_percent = serializers.IntegerField(allow_null=True, help_text="Of a listed model's price with no plan")
    highest_percent = serializers.IntegerField(allow_null=True)
    allowance = YuanField(source="plan.allowance_micro", allow_null=True, help_text="Credit for each span")
    allowance_seconds = serializers.IntegerField(source="plan.allowance_seconds", allow_null=True)
    allowance_groups = serializers.ListField(source="plan.allowance_groups", child=IdField(), allow_null=True)
    dearer = serializers.BooleanField(
        source="is_dearer", help_text="Some model costs more on it than the caller pays now"
    )


class OffersSerializer(Strict):
    results = OfferSerializer(many=True)
    next = serializers.CharField(allow_null=True)


class PlanOffers(View):
    roles = (CUSTOMER,)
    serializer_class = OffersSerializer

    def get(self, request: Request) -> Response:
        """The VIP plans on sale, cheapest first."""
        return self.answer({"results": offers(find_account(self.filters()["account"])), "next": None})


class PurchaseSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    account = IdField(source="account_id", read_only=True)
    reference = IdField(help_text="Buys once, however often it is sent")
    plan = IdField()
    price = YuanField(source="price_micro", help_text="As offered. If it has changed, the answer is 409")
    days = serializers.IntegerField(min_value=1, max_value=MAX_PLAN_DAYS, required=False, help_text="As offered")
    start_now = serializers.BooleanField(
        default=False, write_only=True, help_text="Postpone the caller's other plans, rather than wait for their end"
    )
    starts_at = TimeField(source="membership.starts_at", read_only=True)
    ends_at = TimeField(source="membership.ends_at", read_only=True, allow_null=True)
    created_at = TimeField(read_only=True)
    undone_at = TimeField(read_only=True, allow_null=True)


class Purchases(ListView):
    """VIP plans that were bought, newest first."""

    roles = (OPERATOR, CUSTOMER)
    queryset = Purchase.objects.select_related("plan", "membership", "undoing").order_by("-id")
    serializer_class = PurchaseSerializer
    query = AccountQuery


def _buyer(view: View) -> Account:
    """The caller's account, if this key may spend its cash on plans."""
    key = ApiKey.objects.get(pk=view.caller.key_id or 0)
    if not key.may_buy_plans:
        raise Forbidden("This key may not buy or renew plans. Its owner can allow that on its page in the console.")
    if key.cap_micro is not None:
        raise Forbidden("A key with a spending cap cannot buy a plan. Use the console or a key without one.")
    return find_account(str(view.caller.account_id))


class NewPurchase(View):
    roles = (CUSTOMER,)
    serializer_class = PurchaseSerializer

    @extend_schema(responses={200: PurchaseSerializer, 201: PurchaseSerializer})
    def post(self, request: Request) -> Response:
        """Buy or renew a VIP plan from the personal balance. A repeat answers 200 and charges nothing."""
        account, body = _buyer(self), self.body()
        purchase, is_new = services.buy(account, body.pop("plan"), actor=self.caller.actor, **body)
        return self.answer(purchase, 201 if is_new else 200)


class UndoingSerializer(Strict):
    reason = serializers.CharField(max_length=MAX_NOTE_LENGTH)


class PurchaseUndoing(View):
    queryset = Purchases.queryset
    serializer_class = UndoingSerializer

    @extend_schema(responses={200: PurchaseSerializer, 201: PurchaseSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Return the price, end the membership and put back those that it postponed. A repeat answers 200."""
        is_new = undoing.undo(self.get_object(), self.body()["reason"], self.caller.actor)
        return Response(PurchaseSerializer(self.get_object()).data, 201 if is_new else 200)


class RenewalSerializer(Strict):
    plan = IdField()
    price = YuanField(source="price_micro", help_text="As offered. It never renews at a higher one")
    days = serializers.IntegerField(min_value=1, max_value=MAX_PLAN_DAYS, required=False, help_text="As offered")
    starts_at = TimeField(read_only=True, help_text="Of the next purchase, which is paid for up to a day sooner")
    renews = serializers.BooleanField(source="is_on", read_only=True, help_text="False once it has been given up")
    obstacle = serializers.ChoiceField(Obstacle.choices, allow_blank=True, read_only=True, help_text="Why it failed")


class OwnRenewal(View):
    roles = (CUSTOMER,)
    serializer_class = RenewalSerializer

    def get(self, request: Request) -> Response:
        """The plan that renews itself."""
        if not (renewal := renewals.renewal_of(find_account(str(self.caller.account_id)))):
            raise NotFound("No plan of this account renews itself.")
        return self.answer(renewal)

    def put(self, request: Request) -> Response:
        """Let a plan that the caller has renew itself from the personal balance."""
        account, body = _buyer(self), self.body()
        return self.answer(renewals.turn_on(account, body.pop("plan"), actor=self.caller.actor, **body))

    def delete(self, request: Request) -> Response:
        """Stop renewing. Time that is paid for stays."""
        renewals.turn_off(_buyer(self), self.caller.actor)
        return Response(status=204)
