"""Reading a batch so that a bad call fails alone."""

from billing.answers import Answer
from billing.requests import BatchRequest, SettleRequest, read_call
from common import json
from common.errors import Invalid, Refusal

_read_envelope = json.decoder(BatchRequest, check_nesting=False)  # its calls are checked one by one
# What common JSON writers produce though JSON forbids it, and a valid stand-in of the same length.
_STAND_INS = {b"NaN": b"0  ", b"Infinity": b"0       ", b"\\ud": b"\\u0", b"\\uD": b"\\u0"}


def read_batch(body: bytes) -> list[SettleRequest | Answer]:
    """Each call, or the answer that refuses it."""
    try:
        calls = [bytes(call) for call in _read_envelope(body).calls]
    except Invalid:
        calls = _split_despite_bad_values(body)
    return [_read_or_refuse(call) for call in calls]


def _split_despite_bad_values(body: bytes) -> list[bytes]:
    """Find where the calls lie in a valid copy, and cut them from the body as it was sent."""
    valid = body
    for forbidden, stand_in in _STAND_INS.items():
        valid = valid.replace(forbidden, stand_in)
    calls, end = [], 0
    for call in map(bytes, _read_envelope(valid).calls):
        start = valid.index(call, end)
        end = start + len(call)
        calls.append(body[start:end])
    return calls


def _read_or_refuse(body: bytes) -> SettleRequest | Answer:
    try:
        return read_call(body)
    except Refusal as refusal:
        return Answer.refusing(refusal)
