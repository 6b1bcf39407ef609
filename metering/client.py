"""Zhangfang's gateway routes, for a gateway that runs apart from it."""

import asyncio
import logging
from typing import Any

import aiohttp
import msgspec

from metering.errors import Refused, Unreachable, billing_unavailable, for_customer
from metering.fields import Json, encode_json

logger = logging.getLogger("zhangfang")

TIMEOUT_SECONDS = 10
# A call is settled just after its last byte, so its hold may still stand when the same client's next call comes.
PAUSES_WHILE_HELD_SECONDS = (0.1, 0.4)


class Client:
    """Make it inside the event loop that will use it. It ignores HTTP_PROXY, which must not see keys."""

    def __init__(self, url: str, token: str) -> None:
        self._http = aiohttp.ClientSession(
            f"{url.rstrip('/')}/api/v1/",
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS),
        )

    async def authorize(self, **fields: Any) -> Json:
        for pause in PAUSES_WHILE_HELD_SECONDS:
            try:
                return await self.ask("authorize", **fields)
            except Refused as refusal:
                if refusal.status != 429:
                    raise
            await asyncio.sleep(pause)
        return await self.ask("authorize", **fields)

    async def ask(self, route: str, **fields: Any) -> Json:
        """Ask on behalf of a waiting customer. Whatever is not a yes raises Refused, so the gateway fails closed."""
        try:
            status, answer = await self._post(route, fields)
            if status == 200:
                return answer
            error = answer.get("error", {})
            # A 403 that names no field is about the gateway's own token.
            is_about_the_token = status == 403 and error.get("code") == "forbidden" and not error.get("param")
            refusal = for_customer(error.get("code"), error.get("message"), error.get("param"))
            if refusal and not is_about_the_token:
                raise refusal
            raise Unreachable(f"{route} answered {status} {error}")
        except Unreachable as cause:
            logger.error("Refused a call, as Zhangfang could not check it: %s", cause)
            raise billing_unavailable() from None

    async def release(self, request_id: str) -> None:
        try:
            await self._insist("release", {"request_id": request_id})
        except Unreachable as cause:
            logger.warning("The hold of %s is left to expire: %s", request_id, cause)

    async def settle(self, calls: list[Json]) -> list[Json]:
        """Each call's own status and body.

        Even one call goes as a batch. That tells a verdict on the call from a fault of the whole request, such as
        a revoked token or a wrong address, which must never count as a refusal of the call.
        """
        return (await self._insist("settle/batch", {"calls": calls}))["results"]

    async def close(self) -> None:
        await self._http.close()

    async def _insist(self, route: str, body: Json) -> Json:
        status, answer = await self._post(route, body)
        if status != 200:
            raise Unreachable(f"{route} answered {status} {answer}")
        return answer

    async def _post(self, route: str, body: Json) -> tuple[int, Json]:
        try:
            async with self._http.post(route, data=encode_json(body), allow_redirects=False) as response:
                return response.status, msgspec.json.decode(await response.read(), type=Json)
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as cause:
            raise Unreachable(f"{route} failed with {type(cause).__name__}: {cause}") from cause
