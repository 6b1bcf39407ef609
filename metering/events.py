"""Server-sent events."""

MAX_EVENT_BYTES = 64 * 2**20  # one may hold a whole picture


class EventSplitter:
    """Cuts a stream into whole events, however it arrives."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def __len__(self) -> int:
        return len(self._unfinished)

    def feed(self, piece: bytes) -> list[bytes]:
        piece = piece.replace(b"\r", b"")
        if self._unfinished:
            searched = len(self._unfinished) - 1
            self._unfinished += piece
            if self._unfinished.find(b"\n\n", searched) < 0:
                if len(self._unfinished) > MAX_EVENT_BYTES:
                    raise ValueError("An event of the stream is too large.")
                return []
            piece = self.rest()
        *events, rest = piece.split(b"\n\n")
        self._unfinished += rest
        return events

    def rest(self) -> bytes:
        rest = bytes(self._unfinished)
        self._unfinished.clear()
        return rest


def split_event(event: bytes) -> tuple[bytes, bytes]:
    """Its lines that are not data, and its data."""
    if event.startswith(b"data:") and b"\n" not in event:
        return b"", event[5:]
    others, data = b"", []
    for line in event.split(b"\n"):
        if line.startswith(b"data:"):
            data.append(line[5:])
        elif line:
            others += line + b"\n"
    return others, b"\n".join(data)
