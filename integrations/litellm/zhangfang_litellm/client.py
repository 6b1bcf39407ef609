"""Zhangfang's gateway routes, with its refusals turned into the proxy's."""

import asyncio
import logging
from typing import Any

import httpx
from litellm.proxy._types import ProxyException

from .settings import Settings

logger = logging.getLogger("zhangfang")

TIMEOUT_SECONDS = 10
# A call is settled just after its last byte, so its hold may still stand when the same client's next call comes.
PAUSES_BEFORE_402_SECONDS = (0.1, 0.4)
# Refusals that concern the customer, with the status that an LLM client expects. Any other is the operator's trouble.
CUSTOMER_STATUSES = {
    "invalid_request": 400,
    "invalid_api_key": 401,
    "account_suspended": 403,
    "unknown_model": 404,
}


class Unreachable(Exception):
    """Zhangfang gave no usable answer. The request may or may not have taken effect."""


class Refusal(ProxyException):
    def __init__(self, status: int, code: str, message: str, param: str | None = None) -> None:
        super().__init__(message, code, param, status, headers={"Retry-After": "1"} if status == 503 else None)


class Client:
    def __init__(self, settings: Settings) -> None:
        self.http = httpx.AsyncClient(
            base_url=f"{str(settings.url).rstrip('/')}/api/v1",
            headers={"Authorization": f"Bearer {settings.token}"},
            timeout=TIMEOUT_SECONDS,
            # With a transport of its own it ignores HTTP_PROXY, which is set for the vendors and must not see keys.
            transport=httpx.AsyncHTTPTransport(),
        )

    async def authorize(self, **fields: Any) -> dict[str, Any]:
        for pause in PAUSES_BEFORE_402_SECONDS:
            try:
                return await self.ask("/authorize", **fields)
            except Refusal as refusal:
                if refusal.code != "402":
                    raise
            await asyncio.sleep(pause)
        return await self.ask("/authorize", **fields)

    async def ask(self, route: str, **fields: Any) -> dict[str, Any]:
        """Ask on behalf of a waiting customer. Whatever is not a yes raises a Refusal, so the proxy fails closed."""
        try:
            status, answer = await self._post(route, fields)
            if status == 200:
                return answer
            error = answer.get("error", {})
            if shown_status := (402 if status == 402 else CUSTOMER_STATUSES.get(error.get("code"))):
                raise Refusal(shown_status, error["code"], error["message"], error.get("param"))
            raise Unreachable(f"{route} answered {status} {error}")
        except Unreachable as cause:
            logger.error("Refused a call, as Zhangfang could not check it: %s", cause)
            raise Refusal(503, "billing_unavailable", "Billing is unavailable. Try again shortly.") from None

    async def release(self, request_id: str) -> None:
        try:
            await self._insist("/release", {"request_id": request_id})
        except Unreachable as cause:
            logger.warning("The hold of %s is left to expire: %s", request_id, cause)

    async def settle(self, calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Each call's own status and body.

        Even one call goes as a batch. That tells a verdict on the call from a fault of the whole request, such as
        a revoked token or a wrong address, which must never count as a refusal of the call.
        """
        return (await self._insist("/settle/batch", {"calls": calls}))["results"]

    async def _insist(self, route: str, body: dict[str, Any]) -> dict[str, Any]:
        status, answer = await self._post(route, body)
        if status != 200:
            raise Unreachable(f"{route} answered {status} {answer}")
        return answer

    async def _post(self, route: str, body: dict[str, Any]) -> tuple[int, dict[str, Any]]:
        try:
            response = await self.http.post(route, json=body)
            return response.status_code, response.json()
        except (httpx.HTTPError, ValueError) as cause:
            raise Unreachable(f"{route} failed with {cause!r}") from cause
