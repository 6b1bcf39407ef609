"""The gateway's routes, from a body to an answer."""

import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from accounts.tokens import TOKEN_CACHE_SECONDS, bearer, identify
from billing.answers import Answer, Authorization, BatchResult, BatchResults, Bill, Receipt, Release
from billing.authorization import authorize_many, hold_many, release_many
from billing.quoting import quote_many
from billing.requests import AuthorizeRequest, BatchRequest, QuoteRequest, ReleaseRequest, SettleRequest, read_call
from billing.settlement import settle_many
from common import json
from common.credentials import GATEWAY, OPERATOR
from common.errors import Forbidden, Refusal, Unauthenticated
from gateway.group_commit import GroupCommit
from pricing.pricebook import current_pricebook

ROLES = (GATEWAY, OPERATOR)
MAX_CACHED_TOKENS = 1000


class Route(NamedTuple):
    request: type
    read: Callable[[bytes], Any]
    handle: Callable[[Any], Awaitable[list[Answer]]]
    answer: type
    summary: str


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

        def read(request: type) -> Callable[[bytes], Any]:
            return json.decoder(request, check_nesting=request is not BatchRequest)  # its calls are checked one by one

        self.routes = {
            f"/api/v1/{path}": Route(request, read(request), handle, answer, summary)
            for path, request, handle, answer, summary in (
                (
                    "authorize",
                    AuthorizeRequest,
                    self._authorize,
                    Authorization,
                    "Ask before a call, and hold money for it",
                ),
                ("release", ReleaseRequest, _alone(self._releases), Release, "End the hold of a call that failed"),
                ("settle", SettleRequest, _alone(self._settles), Receipt, "Charge for a call, once"),
                (
                    "settle/batch",
                    BatchRequest,
                    self._settle_batch,
                    BatchResults,
                    "Settle many calls; a bad one fails alone",
                ),
                ("quote", QuoteRequest, _alone(self._quotes), Bill, "Price a call and record nothing"),
            )
        }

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
        return (await self._health.submit([None]))[0]

    async def close(self) -> None:
        for queue in vars(self).values():
            if isinstance(queue, GroupCommit):
                await queue.close()

    def _authorize(self, request: AuthorizeRequest) -> Awaitable[list[Answer]]:
        return (self._authorizations if request.hold is None else self._holds).submit([request])

    async def _settle_batch(self, batch: BatchRequest) -> list[Answer]:
        read = [_read_or_refuse(bytes(call)) for call in batch.calls]
        calls = [call for call in read if isinstance(call, SettleRequest)]
        settled = await self._settles.submit(calls) if calls else []
        if settled and all(answer.status == 503 for answer in settled):
            return settled[:1]
        in_order = iter(settled)
        answers = [call if isinstance(call, Answer) else next(in_order) for call in read]
        return [Answer(200, BatchResults([BatchResult(answer.status, answer.body) for answer in answers]))]


def _alone(queue: GroupCommit) -> Callable[[Any], Awaitable[list[Answer]]]:
    return lambda request: queue.submit([request])


def _read_or_refuse(body: bytes) -> SettleRequest | Answer:
    try:
        return read_call(body)
    except Refusal as refusal:
        return Answer.refusing(refusal)


def _check_tokens(secrets: Sequence[str]) -> list[Answer]:
    return [
        Answer(200, None) if who and who.role in ROLES else Answer.refusing(Forbidden() if who else Unauthenticated())
        for who in identify(secrets)
    ]


def _check_health(requests: Sequence[None]) -> list[Answer]:
    current_pricebook()
    return [Answer(200, {"status": "ok"})] * len(requests)
