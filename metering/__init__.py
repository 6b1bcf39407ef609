"""Reads LLM requests and replies, so that a gateway can bill them. It needs no Django. See docs/meter.md.

request = metering.read_request("/v1/chat/completions", metering.parse_json(body))
answer = await client.authorize(api_key=key, request_id=request_id, **request.authorization())
request.prepare(answer["max_output_tokens"])  # request.body is now what the upstream may be sent
reply = request.reply()
sent = reply.relay_whole(whole_body)  # or reply.relay(piece) for each piece of a stream, then reply.finish()
if reply.served:
    await spool.settle({"request_id": request_id, "account": answer["account"], **reply.bill()})
"""

from metering.errors import Refused, Unreachable
from metering.fields import parse_json
from metering.reply import Reply
from metering.request import Request
from metering.routes import find_route, read_request

__all__ = ["Refused", "Reply", "Request", "Unreachable", "find_route", "parse_json", "read_request"]
