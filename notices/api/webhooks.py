from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api.serializers import Query, RowIdField, Strict, StrictModel, TimeField
from common.api.views import DetailView, ListView, View
from notices import outbox, webhooks
from notices.models import EVENT_TYPES, MAX_URL_LENGTH, Delivery, State, Webhook


class WebhookSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    url = serializers.CharField(max_length=MAX_URL_LENGTH)
    types = serializers.ListField(
        child=serializers.ChoiceField(list(EVENT_TYPES)), required=False, help_text="All of them by default"
    )
    paused = serializers.BooleanField(required=False, help_text="Events wait until it is resumed")
    created_at = TimeField(read_only=True)


class WebhookWithSecretSerializer(WebhookSerializer):
    secret = serializers.CharField(read_only=True, help_text="Shown this once")


class DeliverySerializer(StrictModel):
    class Meta:
        model = Delivery
        fields = "__all__"


class Webhooks(ListView):
    queryset = Webhook.objects.order_by("id")
    serializer_class = WebhookSerializer

    @extend_schema(responses={201: WebhookWithSecretSerializer})
    def post(self, request: Request) -> Response:
        """Have events sent to an address, signed."""
        webhook = webhooks.create_webhook(self.caller.actor, **self.body())
        return Response(WebhookWithSecretSerializer(webhook).data, 201)


class OneWebhook(DetailView):
    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer

    def patch(self, request: Request, pk: int) -> Response:
        webhook = self.get_object()
        webhooks.update_webhook(webhook, self.caller.actor, **self.body())
        return self.answer(webhook)

    def delete(self, request: Request, pk: int) -> Response:
        """Remove a webhook and its deliveries, sent or not."""
        webhooks.delete_webhook(self.get_object(), self.caller.actor)
        return Response(status=204)


class WebhookSecret(View):
    queryset = Webhook.objects.all()
    serializer_class = WebhookWithSecretSerializer

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Replace the signing secret."""
        webhook = self.get_object()
        webhooks.replace_secret(webhook, self.caller.actor)
        return self.answer(webhook)


class WebhookTest(View):
    queryset = Webhook.objects.all()
    serializer_class = DeliverySerializer

    @extend_schema(request=None, responses={201: DeliverySerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Queue a delivery of the type `webhook.test`, with no events."""
        return self.answer(webhooks.send_test(self.get_object()), 201)


class DeliveryQuery(Query):
    webhook = RowIdField(required=False)
    state = serializers.ChoiceField(State.choices, required=False)


class WebhookDeliveries(ListView):
    """Newest first."""

    queryset = Delivery.objects.order_by("-id")
    serializer_class = DeliverySerializer
    query = DeliveryQuery


class WebhookRedelivery(View):
    queryset = Delivery.objects.all()
    serializer_class = DeliverySerializer

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Send a delivery again, under the same message id."""
        outbox.send_again(Delivery.objects.filter(pk=self.get_object().pk))
        return self.answer(self.get_object())
