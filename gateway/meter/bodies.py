"""Requests' bodies, read within bounds of size, time and memory."""

import asyncio
import sys
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import brotli

from common.errors import TooLarge, Unavailable
from gateway.bodies import Bodies
from gateway.meter.exchange import Exchange
from metering import Refused, Request, parse_json
from metering.errors import invalid
from metering.fields import Json, encode_json
from metering.forms import encode_form, parse_form

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

T = TypeVar("T")

MAX_BODY_BYTES = 32 * 2**20  # OpenAI takes 25 MB of sound, and Anthropic 32 MB of pictures
MAX_BYTES_IN_MEMORY = 192 * 2**20  # in one worker, of calls that their upstream has yet to answer
SMALL_BYTES = 64 * 2**10  # a larger body is read in a thread, so that it delays no other call
# Parsed, an object or a list takes far more room than its two bytes.
MAX_CONTAINERS = 1_000_000

_threads = ThreadPoolExecutor(1, "meter-body")


async def sized(size: int, work: Callable[..., T], *arguments: Any) -> T:
    """Do work whose time grows with `size` bytes."""
    if size <= SMALL_BYTES:
        return work(*arguments)
    return await asyncio.get_running_loop().run_in_executor(_threads, work, *arguments)


def is_small(exchange: Exchange) -> bool:
    stated = exchange.headers.get(b"content-length")
    return stated is not None and int(stated) <= SMALL_BYTES and b"content-encoding" not in exchange.headers


class Reader:
    def __init__(self) -> None:
        self._bodies = Bodies(total_bytes=MAX_BYTES_IN_MEMORY, each_bytes=MAX_BODY_BYTES)

    async def read(self, exchange: Exchange) -> bytes:
        """The body, uncompressed. It counts against the worker's memory until `forget`."""
        try:
            exchange.body = await self._bodies.read(exchange.scope, exchange.receive)
            encoding = exchange.headers.get(b"content-encoding", b"identity").lower()
            if encoding != b"identity":
                body = await sized(MAX_BODY_BYTES, _decompress, exchange.body, encoding)
                self.forget(exchange)
                exchange.body = self._bodies.take(body)
        except TooLarge as refusal:
            raise Refused(refusal.status, refusal.code, refusal.message) from None
        except Unavailable:
            raise Refused(503, "busy", "Too many large requests are under way. Try again shortly.") from None
        return exchange.body

    def forget(self, exchange: Exchange) -> None:
        self._bodies.release(exchange.body)
        exchange.body = b""


def parse(route: type[Request], exchange: Exchange, body: bytes) -> Request:
    """Whatever is not a form is read as JSON, and goes upstream as JSON."""
    if _is_form(route, exchange):
        return route(parse_form(body, exchange.headers[b"content-type"].decode("latin-1")), exchange.path)
    return route(parse_object(body), exchange.path)


def parse_object(body: bytes) -> Json:
    if len(body) > MAX_CONTAINERS and body.count(b"{") + body.count(b"[") > MAX_CONTAINERS:
        raise Refused(413, "too_large", f"A body can hold at most {MAX_CONTAINERS:,} objects and lists.")
    return parse_json(body)


def for_upstream(request: Request, exchange: Exchange, original: bytes) -> tuple[bytes, str]:
    """The body and its type. A form is always written anew, so that the upstream finds the parts that were read."""
    if _is_form(type(request), exchange):
        return encode_form(request.body)
    return encode_json(request.body) if request.changed else original, "application/json"


def _is_form(route: type[Request], exchange: Exchange) -> bool:
    return route.takes_forms and exchange.headers.get(b"content-type", b"").lower().startswith(b"multipart/form-data")


def _decompress(body: bytes, encoding: bytes) -> bytes:
    """It stops just past the limit, which is then found to be exceeded."""
    try:
        if encoding in (b"gzip", b"deflate"):
            return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_BODY_BYTES + 1)
        if encoding == b"zstd":
            return zstd.ZstdDecompressor().decompress(body, MAX_BODY_BYTES + 1)
        if encoding == b"br":
            return brotli.Decompressor().process(body, output_buffer_limit=MAX_BODY_BYTES + 1)
    except (zlib.error, zstd.ZstdError, brotli.error) as cause:
        raise invalid(f"The body is not valid {encoding.decode()}: {cause}") from None
    raise Refused(415, "invalid_request", "A body may be compressed with gzip, deflate, br or zstd.")
