"""ASGI's types, and what a route may tell the web server (zhangfang/web.py) in a request's scope."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

BODY_SECONDS = "zhangfang.body_seconds"  # how long the whole body may take to arrive
IS_DOWNLOAD = "zhangfang.is_download"  # the answer can be asked for again, so a shutdown does not wait for it
