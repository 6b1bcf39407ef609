"""The fake vendor of `serve --demo`. It answers the key of the demo's channel alone, so other sites do not have it."""

import re
import secrets
import time
from collections.abc import Iterator

from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.urls import re_path
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt

from metering import Refused, parse_json, read_request
from metering.errors import invalid
from metering.estimates import to_tokens, weigh
from metering.protocols import anthropic, chat, gemini, responses
from upstreams.channels import create_channel, update_channel
from upstreams.models import Channel
from zhangfang.demo_replies import Answer, ChatAnswer, GeminiAnswer, MessagesAnswer, ResponsesAnswer

NAME = "demo-vendor"
TEXT = "你好！ I am the demo's fake vendor, and I always say this. The call was billed: look for it in the call log."
SECONDS_A_WORD = 0.03
ANSWERS: dict[type, type[Answer]] = {
    chat.Chat: ChatAnswer,
    responses.Responses: ResponsesAnswer,
    anthropic.Messages: MessagesAnswer,
    gemini.GenerateContent: GeminiAnswer,
}


def add_channel(models: list[str], actor: str) -> None:
    create_channel(actor, name=NAME, url=_address(), key=f"{NAME}-{secrets.token_hex(24)}", models=models)


def follow_the_site(actor: str) -> None:
    """The demo may be started again on another port."""
    for channel in _channels().exclude(url=_address()):
        update_channel(channel, actor, url=_address(), key=channel.key)


@csrf_exempt
def vendor(request: HttpRequest, path: str) -> HttpResponseBase:
    key = request.headers.get("x-goog-api-key") or request.headers.get("Authorization", "").removeprefix("Bearer ")
    channel = next((each for each in _channels() if constant_time_compare(each.key, key)), None)
    if channel is None:
        raise Http404
    if path == "/v1/models":
        return JsonResponse({"data": [{"id": name} for name in channel.models]})
    try:
        return _generate(path, request.body)
    except Refused as refusal:
        return JsonResponse(refusal.body("openai"), status=400)


def _generate(path: str, body: bytes) -> HttpResponseBase:
    is_counting = path.endswith("/count_tokens")
    asked = read_request(path.removesuffix("/count_tokens"), parse_json(body))
    if type(asked) not in ANSWERS:
        raise invalid("The demo's vendor only chats.")
    input_tokens = asked.counters["input_text"] or 0
    if is_counting:
        return JsonResponse({"input_tokens": input_tokens})
    answer = ANSWERS[type(asked)](asked.model, re.findall(r"\S+ ?", TEXT), input_tokens, to_tokens(weigh(TEXT)))
    if asked.stream:
        return StreamingHttpResponse(_slowly(answer.stream()), content_type="text/event-stream")
    return JsonResponse(answer.whole())


def _slowly(events: Iterator[bytes]) -> Iterator[bytes]:
    for event in events:
        yield event
        time.sleep(SECONDS_A_WORD)


def _channels() -> QuerySet[Channel]:
    return Channel.objects.filter(url__endswith=f"/{NAME}", key__startswith=f"{NAME}-")


def _address() -> str:
    return f"{settings.PUBLIC_URL}/{NAME}"


urlpatterns = [re_path(f"^{NAME}(?P<path>/.+)", vendor)]
