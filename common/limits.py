"""Bounds on what a caller may send. docs/api.md states them."""

from datetime import UTC, datetime, timedelta

MAX_BODY_BYTES = 4 * 2**20
MAX_HEADER_BYTES = 64 * 2**10  # give or take the first and last reads from the socket
MAX_NESTING = 32
MAX_ID_LENGTH = 200
MAX_NOTE_LENGTH = 1000
MAX_COUNT = 10**10
MAX_YUAN = 10**9
MAX_BATCH_CALLS = 1000
MAX_HOLD_SECONDS = 7 * 24 * 3600
MAX_CLOCK_SKEW = timedelta(minutes=5)
MAX_ROW_ID = 2**63 - 1

# Wide enough for any real time, and narrow enough that no time zone can push one out of datetime's range.
EARLIEST_TIME = datetime(1970, 1, 1, tzinfo=UTC)
LATEST_TIME = datetime(9999, 1, 1, tzinfo=UTC)

# Python's `$` alone would let a final newline through.
ID_PATTERN = r"^[^\x00-\x1f\x7f-\x9f]+$(?!\n)"
ID_OR_BLANK_PATTERN = ID_PATTERN.replace("+", "*")
