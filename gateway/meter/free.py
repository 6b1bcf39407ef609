"""The routes that cost nothing: the list of models, and token counting."""

import msgspec

from gateway.meter import bodies, forwarding
from gateway.meter.bodies import Reader
from gateway.meter.database import Errands
from gateway.meter.exchange import Exchange
from gateway.meter.forwarding import Forwarder
from metering import Request
from metering.errors import upstream_failed
from metering.fields import Json, encode_json
from metering.protocols import anthropic, gemini, responses
from upstreams import admission

_COUNTING: dict[str, type[Request]] = {
    "/v1/messages/count_tokens": anthropic.Messages,
    "/v1/responses/input_tokens": responses.Responses,
}
_COUNTS = ("object", "input_tokens", "context_management", "totalTokens", "promptTokensDetails")


def counting_route(path: str) -> type[Request] | None:
    is_geminis = path.endswith(":countTokens") and gemini.PATH.fullmatch(path)
    return gemini.CountTokens if is_geminis else _COUNTING.get(path)


class FreeRoutes:
    def __init__(self, errands: Errands, reader: Reader, forwarder: Forwarder) -> None:
        self._errands, self._reader, self._forwarder = errands, reader, forwarder

    async def list_models(self, exchange: Exchange) -> None:
        """In a shape that OpenAI's, Anthropic's and Google's clients all read."""
        names = await self._errands.run(admission.models_for, exchange.api_key, exchange.address)
        openais = {"object": "model", "created": 0, "owned_by": "system"}
        anthropics = {"type": "model", "created_at": "1970-01-01T00:00:00Z"}
        models = [{"id": name, "display_name": name} | openais | anthropics for name in names]
        listing = {"object": "list", "data": models, "has_more": False}
        if b"x-goog-api-key" in exchange.headers:
            listing["models"] = [{"name": f"models/{name}", "displayName": name} for name in names]
        await exchange.answer(200, encode_json(listing))

    async def count_tokens(self, exchange: Exchange, route: type[Request]) -> None:
        body = await self._reader.read(exchange)
        request = await bodies.sized(len(body), bodies.parse, route, exchange, body)
        asked = exchange.api_key, exchange.address, request.model, request.references, request.mentions
        choice = await self._errands.run(admission.choose_for_free, *asked)
        if isinstance(request, gemini.CountTokens) and not request.is_counted_by(choice.upstream.url):
            return await exchange.answer(200, encode_json({"totalTokens": request.counters["input_text"]}))
        request.rename(choice.upstream_model)
        body, content_type = await bodies.sized(len(body), bodies.for_upstream, request, exchange, body)
        headers = forwarding.request_headers(exchange, choice.upstream, request.dialect)
        path = request.path + forwarding.query_string(exchange)
        response = await self._forwarder.send(choice.upstream, path, headers | {"Content-Type": content_type}, body)
        async with response:
            if response.status != 200:
                return await self._forwarder.pass_refusal(exchange, choice.upstream, response)
            await exchange.answer(200, _counts_alone(await forwarding.read_whole(choice.upstream, response)))


def _counts_alone(body: bytes) -> bytes:
    try:
        answer = msgspec.json.decode(body, type=Json)
    except msgspec.DecodeError:
        raise upstream_failed() from None
    return encode_json({name: answer[name] for name in _COUNTS if name in answer})
