from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.api.serializers import IdField, Strict, TimeField
from common.api.views import DetailView, ListView
from pricing.models import ServiceLine
from upstreams import channels
from upstreams.models import MAX_URL_LENGTH, Channel

MAX_KEY_LENGTH = 4000


class ChannelSerializer(Strict):
    id = serializers.IntegerField(read_only=True)
    name = IdField(help_text="The `channel` of its calls")
    url = serializers.CharField(max_length=MAX_URL_LENGTH, help_text="The client's path is added to it")
    key = serializers.CharField(max_length=MAX_KEY_LENGTH, write_only=True, required=False, allow_blank=True)
    models = serializers.ListField(child=IdField(), help_text="Names, each of which may end in `*`")
    upstream_models = serializers.DictField(
        child=IdField(), required=False, help_text="The upstream's own name for each model that has one"
    )
    line = serializers.PrimaryKeyRelatedField(
        queryset=ServiceLine.objects.all(), pk_field=IdField(), required=False, allow_null=True
    )
    paused = serializers.BooleanField(required=False)
    created_at = TimeField(read_only=True)


class Channels(ListView):
    queryset = Channel.objects.order_by("id")
    serializer_class = ChannelSerializer

    @extend_schema(responses={201: ChannelSerializer})
    def post(self, request: Request) -> Response:
        """Have the meter forward calls for these models to a gateway or a vendor."""
        return self.answer(channels.create_channel(self.caller.actor, **self.body()), 201)


class OneChannel(DetailView):
    queryset = Channel.objects.all()
    serializer_class = ChannelSerializer

    def patch(self, request: Request, pk: int) -> Response:
        channel = self.get_object()
        channels.update_channel(channel, self.caller.actor, **self.body())
        return self.answer(channel)

    def delete(self, request: Request, pk: int) -> Response:
        channels.delete_channel(self.get_object(), self.caller.actor)
        return Response(status=204)
