"""The upstream's side of a call. Headers pass in either direction only if they are listed here."""

import logging
import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from urllib.parse import urlencode

import aiohttp
from yarl import URL

from gateway.meter.exchange import Exchange, Header
from metering.errors import Dialect, upstream_failed
from metering.fields import first_id
from upstreams.routing import Upstream

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 10
SILENCE_SECONDS = 900  # an unstreamed reply says nothing until the model has finished thinking
IDLE_SECONDS = 4  # servers close an idle connection after 5 at the soonest, and a call is never sent twice
MAX_REPLY_BYTES = 128 * 2**20
MAX_ALERT_LENGTH = 300
FAILURES = (aiohttp.ClientError, TimeoutError, ValueError)

_REQUEST_HEADERS = (
    *(b"user-agent", b"anthropic-", b"openai-beta", b"x-stainless-", b"x-goog-api-client"),
    *(b"x-app", b"x-claude-code-", b"originator", b"session_id", b"session-id", b"x-codex-"),
)
_QUERY = ("beta", "variant")
_REPLY_HEADERS = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
_REQUEST_ID_HEADERS = ("x-oneapi-request-id", "x-generation-id", "x-request-id", "request-id")
# OpenAI, Anthropic and Google say with a 429 or a 400 what others say with a 402 or a 401.
_REFUSES_THE_SITE = re.compile(rb'"insufficient_quota"|Your credit balance is too low|"API_KEY_INVALID"')


class Forwarder:
    def __init__(self, alert: Callable[[str, int, str], None]) -> None:
        self._alert = alert

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(
        self, upstream: Upstream, path: str, headers: dict[str, str], body: bytes | None = None
    ) -> aiohttp.ClientResponse:
        """POST the body, or GET without one. `path` is already escaped. The caller closes the response."""
        method, url = "GET" if body is None else "POST", _url(upstream.url + path)
        try:
            return await self._http.request(
                method, url, headers=headers, data=body, proxy=upstream.proxy, allow_redirects=False
            )
        except FAILURES as cause:
            raise failure(upstream, cause) from None

    async def pass_refusal(self, exchange: Exchange, upstream: Upstream, response: aiohttp.ClientResponse) -> None:
        """Answer the customer for an upstream that did not answer with success."""
        status, body = response.status, await read_whole(upstream, response)
        if upstream.key:
            body = body.replace(upstream.key.encode(), b"***")
        if status in (401, 402, 403, 407) or _REFUSES_THE_SITE.search(body):
            logger.error("The channel %s refuses the site, with %d: %s", upstream.name, status, _excerpt(body))
            self._alert(upstream.name, status, _excerpt(body))
            raise upstream_failed()
        if not 400 <= status < 500 or response.content_type == "text/html":
            logger.warning("The channel %s answered %d: %s", upstream.name, status, _excerpt(body))
            raise upstream_failed(status if status >= 400 else 502)
        await exchange.answer(status, body.replace(upstream.url.encode(), b""), reply_headers(response))

    async def close(self) -> None:
        if "_http" in vars(self):
            await self._http.close()


def credentials(upstream: Upstream, dialect: Dialect = "openai") -> dict[str, str]:
    if not upstream.key:
        return {}
    if dialect == "gemini":
        return {"x-goog-api-key": upstream.key}
    bearer = {"Authorization": f"Bearer {upstream.key}"}
    return bearer | {"x-api-key": upstream.key} if dialect == "anthropic" else bearer


def request_headers(exchange: Exchange, upstream: Upstream, dialect: Dialect = "openai") -> dict[str, str]:
    # Uncompressed, since a compressor holds a stream's events back.
    headers = credentials(upstream, dialect) | {"Accept-Encoding": "identity"}
    for name, value in exchange.scope["headers"]:
        if name.startswith(_REQUEST_HEADERS) and value.isascii() and exchange.api_key not in (text := value.decode()):
            header = name.decode()
            headers[header] = f"{headers[header]},{text}" if header in headers else text
    return headers


def query_string(exchange: Exchange) -> str:
    passed = exchange.query and {name: exchange.query[name] for name in _QUERY if name in exchange.query}
    return f"?{urlencode(passed)}" if passed else ""


def reply_headers(response: aiohttp.ClientResponse) -> list[Header]:
    headers = response.headers
    return [(name.encode(), headers[name].encode(errors="replace")) for name in _REPLY_HEADERS if name in headers]


def upstream_id(response: aiohttp.ClientResponse) -> str | None:
    return first_id(map(response.headers.get, _REQUEST_ID_HEADERS))


async def read_whole(upstream: Upstream, response: aiohttp.ClientResponse) -> bytes:
    pieces, size = [], 0
    try:
        while piece := await response.content.readany():
            pieces.append(piece)
            size += len(piece)
            if size > MAX_REPLY_BYTES:
                raise ValueError("The reply is too large.")
    except FAILURES as cause:
        raise failure(upstream, cause) from None
    return b"".join(pieces)


def failure(upstream: Upstream, cause: Exception) -> Exception:
    # Not its repr, which for some errors holds the request's headers.
    logger.warning("The channel %s failed: %s %s", upstream.name, type(cause).__name__, cause)
    return upstream_failed(504 if isinstance(cause, TimeoutError) else 502)


@lru_cache(maxsize=1024)
def _url(address: str) -> URL:
    return URL(address, encoded=True)


def _excerpt(body: bytes) -> str:
    return body[: 4 * MAX_ALERT_LENGTH].decode(errors="replace").replace("\0", "")[:MAX_ALERT_LENGTH]
