"""The gateway's routes, from a body to an answer."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from accounts.tokens import TOKEN_CACHE_SECONDS, bearer, identify
from billing.answers import Answer, Authorization, BatchResult, BatchResults, Bill, Receipt, Release
from billing.authorization import authorize_many, hold_many, release_many
from billing.quoting import quote_many
from billing.requests import AuthorizeRequest, BatchRequest, QuoteRequest, ReleaseRequest, SettleRequest
from billing.settlement import settle_many
from common import json
from common.credentials import GATEWAY, OPERATOR
from common.errors import Forbidden, Unauthenticated
from gateway.batches import read_batch
from gateway.group_commit import GroupCommit
from gateway.storage import storage
from pricing.pricebook import current_pricebook

ROLES = (GATEWAY, OPERATOR)
MAX_CACHED_TOKENS = 1000

Answers = Awaitable[list[Answer]]


class Gateway:
    def __init__(self) -> None:
        # Apart, so that a settlement that waits for a lock delays no reader.
        self._settles = GroupCommit("settle", settle_many)
        self._holds = GroupCommit("hold", hold_many)
        self._authorizations = GroupCommit("authorize", authorize_many)
        self._releases = GroupCommit("release", release_many)
        self._quotes = GroupCommit("quote", quote_many)
        self._tokens = GroupCommit("token", _check_tokens)
        self._health = GroupCommit("health", _check_health)
        self._trusted_until: dict[bytes, float] = {}

    def authorize(self, request: AuthorizeRequest) -> Answers:
        storage.require_writable()
        return (self._holds if request.places_hold else self._authorizations).submit([request])

    def release(self, request: ReleaseRequest) -> Answers:
        return self._releases.submit([request])

    def settle(self, call: SettleRequest) -> Answers:
        return self._settles.submit([call])

    async def settle_batch(self, batch: list[SettleRequest | Answer]) -> list[Answer]:
        calls = [call for call in batch if isinstance(call, SettleRequest)]
        settled = await self._settles.submit(calls) if calls else []
        if settled and all(answer.status == 503 for answer in settled):
            return settled[:1]
        in_order = iter(settled)
        answers = [call if isinstance(call, Answer) else next(in_order) for call in batch]
        return [Answer(200, BatchResults([BatchResult(answer.status, answer.body) for answer in answers]))]

    def quote(self, request: QuoteRequest) -> Answers:
        return self._quotes.submit([request])

    def trusts(self, authorization: bytes) -> bool:
        return self._trusted_until.get(authorization, 0) > time.monotonic()

    async def check_token(self, authorization: bytes) -> Answer | None:
        """The refusal, if this header does not hold a gateway's or an operator's token."""
        asked_at = time.monotonic()
        (answer,) = await self._tokens.submit([bearer(authorization.decode("latin-1"))])
        if answer.status != 200:
            return answer
        if len(self._trusted_until) >= MAX_CACHED_TOKENS:
            self._trusted_until.clear()
        self._trusted_until[authorization] = asked_at + TOKEN_CACHE_SECONDS
        return None

    async def health(self) -> Answer:
        answer = await self.ask_database()
        storage.require_writable()
        return answer

    async def ask_database(self) -> Answer:
        """200 if the database answers at all. `storage` learns whether it also stores."""
        return (await self._health.submit([None]))[0]

    async def close(self) -> None:
        for queue in vars(self).values():
            if isinstance(queue, GroupCommit):
                await queue.close()


class Route(NamedTuple):
    summary: str
    request: type
    answer: type
    read: Callable[[bytes], Any]
    handle: Callable[[Gateway, Any], Answers]


def _route(summary: str, request: type, answer: type, handle: Callable[[Gateway, Any], Answers]) -> Route:
    return Route(summary, request, answer, json.decoder(request), handle)


ROUTES = {
    "/api/v1/authorize": _route(
        "Ask before a call, and hold money for it", AuthorizeRequest, Authorization, Gateway.authorize
    ),
    "/api/v1/release": _route("End the hold of a call that failed", ReleaseRequest, Release, Gateway.release),
    "/api/v1/settle": _route("Charge for a call, once", SettleRequest, Receipt, Gateway.settle),
    "/api/v1/settle/batch": Route(
        "Settle many calls; a bad one fails alone", BatchRequest, BatchResults, read_batch, Gateway.settle_batch
    ),
    "/api/v1/quote": _route("Price a call and record nothing", QuoteRequest, Bill, Gateway.quote),
}


def _check_tokens(secrets: Sequence[str]) -> list[Answer]:
    return [
        Answer(200, None) if who and who.role in ROLES else Answer.refusing(Forbidden() if who else Unauthenticated())
        for who in identify(secrets)
    ]


def _check_health(requests: Sequence[None]) -> list[Answer]:
    current_pricebook()
    storage.probe()
    return [Answer(200, {"status": "ok"})] * len(requests)
