"""Reading requests' bodies in bounded time and memory. Each kind of route has bounds of its own."""

from common.errors import TooLarge, Unavailable
from common.limits import MAX_BODY_BYTES
from gateway.messages import BODY_SECONDS, Message, Receive

# The server buffers this much for any connection, so a settle or a sign-in is never refused for others' uploads.
SMALL_BODY_BYTES = 64 * 2**10


class Disconnected(Exception):
    """The sender left, or was cut off for being too slow."""


class Bodies:
    """`read` takes a share of `total_bytes`, and `release` gives it back."""

    def __init__(self, *, total_bytes: int, each_bytes: int = MAX_BODY_BYTES, seconds: float = 120) -> None:
        self._free_bytes, self._each_bytes, self._seconds = total_bytes, each_bytes, seconds

    async def read(self, scope: Message, receive: Receive) -> bytes:
        scope[BODY_SECONDS] = self._seconds
        message = await receive()
        if not message.get("more_body") and len(message.get("body", b"")) <= SMALL_BODY_BYTES:
            return _content(message)
        if int(dict(scope["headers"]).get(b"content-length", 0)) > self._each_bytes:
            raise self._too_large()
        body = bytearray()
        try:
            self._add(body, _content(message))
            while message.get("more_body"):
                message = await receive()
                self._add(body, _content(message))
        except BaseException:
            self.release(body)
            body.clear()  # a traceback may outlive the request
            raise
        return bytes(body)

    def take(self, body: bytes) -> bytes:
        """Count a body that came another way, such as out of a compressed one."""
        self._reserve(0, len(body))
        return body

    def release(self, body: bytes | bytearray) -> None:
        self._free_bytes += _share(len(body))

    def _add(self, body: bytearray, piece: bytes) -> None:
        self._reserve(len(body), len(body) + len(piece))
        body += piece

    def _reserve(self, size_so_far: int, size: int) -> None:
        if size > self._each_bytes:
            raise self._too_large()
        needed = _share(size) - _share(size_so_far)
        if needed > self._free_bytes:
            raise Unavailable("Too many large requests are arriving at once.")
        self._free_bytes -= needed

    def _too_large(self) -> TooLarge:
        return TooLarge(f"A body can be at most {self._each_bytes // 2**20} MiB.")


def _share(size: int) -> int:
    return max(size - SMALL_BODY_BYTES, 0)


def _content(message: Message) -> bytes:
    if message["type"] != "http.request":
        raise Disconnected
    return message.get("body", b"")
