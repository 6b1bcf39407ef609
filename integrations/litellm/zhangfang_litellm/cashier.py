"""The money side of a call: one authorize before it, and one settle or release after it."""

import asyncio
from contextlib import suppress

from metering import Refused
from metering.client import Client
from metering.fields import Json
from metering.spool import Spool

from .call import Call
from .settings import Settings

HOLD_SECONDS = 600
RENEW_SECONDS = 240


class Cashier:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = Client(str(settings.url), settings.token)
        self.spool = Spool(settings.spool_dir, self._client.settle)

    async def check_key(self, caller: Json) -> None:
        """For a route that costs nothing, and so is open to an empty wallet."""
        try:
            await self._client.ask("authorize", **caller)
        except Refused as refusal:
            if refusal.status != 402:
                raise

    async def admit(self, call: Call) -> None:
        """Refuse what has no price or no funds, and hold what the call may cost."""
        fields = self._authorization(call)
        holds, held_before = "estimate" in fields, call.may_hold
        call.may_hold |= holds  # set first: the hold may be placed and its answer lost
        try:
            call.grant = await self._client.authorize(**call.caller, **fields)
        except Refused as refusal:
            if refusal.status != 503:
                call.may_hold = held_before
            raise
        call.request.is_priced_by_tokens = call.grant["prices_tokens"]
        if holds and not call.renewal:
            call.renewal = asyncio.create_task(self._renew(call))

    async def finish(self, call: Call) -> None:
        if call.renewal:
            call.renewal.cancel()
        if call.served:
            await self.spool.settle(await call.bill())
        elif call.may_hold:
            await self._client.release(call.request_id)

    def _authorization(self, call: Call) -> Json:
        settings, fields = self._settings, call.request.authorization()
        estimate = fields.pop("estimate")
        # Only an estimate tells whether a model's price covers a dearer picture.
        if settings.hold == "off" and not call.request.dearer:
            units = {name: amount for name, amount in estimate.items() if amount is not None}
            return {"model": fields["model"], "options": fields.get("options"), "units": units}
        if call.request.can_limit_output:
            fields["partial"] = settings.hold != "full"
            if estimate["output_text"] is None:
                estimate["output_text"] = settings.hold_output_tokens
        return fields | {"estimate": estimate, "request_id": call.request_id, "hold_seconds": HOLD_SECONDS}

    async def _renew(self, call: Call) -> None:
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            hold = {"hold": call.grant["held"], "partial": True, "hold_seconds": HOLD_SECONDS}
            with suppress(Refused):  # the call is under way, and is billed whether or not its hold stands
                await self._client.ask(
                    "authorize", **call.caller, **hold, model=call.request.model, request_id=call.request_id
                )
