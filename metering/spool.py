"""Settles on their way to Zhangfang: one file each, until there is a verdict.

Several processes may share the directory. At worst two send the same file, and Zhangfang charges it once.
"""

import asyncio
import json
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from metering.errors import Unreachable

logger = logging.getLogger("zhangfang")

# Takes settles, and gives each one's status and body as /settle/batch does. It may raise Unreachable.
Send = Callable[[list[dict[str, Any]]], Awaitable[list[dict[str, Any]]]]

RESEND_SECONDS = 2
BATCH_SIZE = 200
# With these Zhangfang has kept the call, for the operator to price and settle.
PARKED = ("unknown_model", "no_exchange_rate")


def is_recorded(result: dict[str, Any]) -> bool:
    """A 402 is recorded too, with its overdraw."""
    return result["status"] in (200, 402) or (result["status"] == 422 and result["body"]["error"]["code"] in PARKED)


class Spool:
    def __init__(self, directory: Path, send: Send) -> None:
        self.directory = directory.expanduser()
        self.refused = self.directory / "refused"
        self._send = send
        self._under_way: set[str] = set()  # the request ids that `settle` is still seeing to
        self._unsent: dict[Path, dict[str, Any]] = {}
        self._sending = asyncio.Lock()
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.refused.mkdir(mode=0o700, exist_ok=True)
        if not os.access(self.directory, os.W_OK):
            raise PermissionError(f"The spool directory {self.directory} is not writable.")

    async def keep(self, call: dict[str, Any]) -> Path:
        """Write it to disk, for `resend_for_ever` to deliver."""
        path = self.directory / f"{call['request_id']}.json"
        try:
            await asyncio.to_thread(self._write, path, call)
        except OSError as cause:
            logger.error("Could not spool this settle, so it is not sent again (%s): %s", cause, json.dumps(call))
        return path

    async def settle(self, call: dict[str, Any]) -> None:
        """Write it to disk, then send it. Those that come while a batch is under way go together in the next."""
        self._under_way.add(call["request_id"])
        try:
            await self._send_with_others(await self.keep(call), call)
        finally:
            self._under_way.discard(call["request_id"])

    async def _send_with_others(self, path: Path, call: dict[str, Any]) -> None:
        self._unsent[path] = call
        async with self._sending:
            if path not in self._unsent:
                return
            batch = {each: self._unsent.pop(each) for each in list(islice(self._unsent, BATCH_SIZE))}
            try:
                await self._deliver(batch)
            except Unreachable as cause:
                logger.warning("The settle of %s waits on disk: %s", ", ".join(each.stem for each in batch), cause)

    async def resend_for_ever(self) -> None:
        while True:
            try:
                await self.resend()
            except Unreachable as cause:
                logger.warning("Settles still wait in %s: %s", self.directory, cause)
            except Exception:
                logger.exception("Could not resend the settles in %s", self.directory)
            await asyncio.sleep(RESEND_SECONDS)

    async def resend(self) -> None:
        paths = await asyncio.to_thread(sorted, self.directory.glob("*.json"))
        paths = [path for path in paths if path.stem not in self._under_way]
        for start in range(0, len(paths), BATCH_SIZE):
            if calls := await asyncio.to_thread(self._read, paths[start : start + BATCH_SIZE]):
                await self._deliver(calls)

    async def _deliver(self, calls: dict[Path, dict[str, Any]]) -> None:
        for path, result in zip(calls, await self._send(list(calls.values())), strict=True):
            if is_recorded(result):
                if result["status"] == 422:
                    logger.warning("The settle of %s is parked in Zhangfang: %s", path.stem, result["body"]["error"])
                path.unlink(missing_ok=True)
            elif result["status"] < 500:
                self._set_aside(path, result["body"]["error"])

    def _write(self, path: Path, call: dict[str, Any]) -> None:
        draft = path.with_suffix(".tmp")
        with draft.open("w") as file:
            json.dump(call, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        directory = os.open(self.directory, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)

    def _read(self, paths: list[Path]) -> dict[Path, dict[str, Any]]:
        calls = {}
        for path in paths:
            try:
                calls[path] = json.loads(path.read_bytes())
            except FileNotFoundError:
                continue  # delivered since the directory was listed
            except (OSError, ValueError) as cause:
                self._set_aside(path, cause)
        return calls

    def _set_aside(self, path: Path, cause: object) -> None:
        logger.error("The settle of %s was refused and is kept in %s: %s", path.stem, self.refused, cause)
        with suppress(FileNotFoundError):
            path.replace(self.refused / path.name)
