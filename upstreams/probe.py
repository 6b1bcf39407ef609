"""The admin's test of a channel. It asks for the upstream's list of models, which costs nothing."""

import time
from typing import NamedTuple

import httpx
from django.utils.translation import gettext as _

from common.errors import Invalid
from upstreams.models import Channel
from upstreams.routing import Upstream

TIMEOUT_SECONDS = 10


class Probe(NamedTuple):
    milliseconds: int
    models: list[str]
    missing: list[str]  # the channel's models that the upstream does not list


def probe(channel: Channel) -> Probe:
    upstream, began = Upstream.of(channel), time.monotonic()
    bearer = {"Authorization": f"Bearer {upstream.key}", "x-api-key": upstream.key} if upstream.key else {}
    try:
        with httpx.Client(timeout=TIMEOUT_SECONDS, proxy=upstream.proxy, trust_env=False) as http:
            answer = http.get(f"{upstream.url}/v1/models", headers=bearer | {"anthropic-version": "2023-06-01"})
            if answer.is_client_error:  # Gemini takes its key in a header of its own
                geminis = http.get(f"{upstream.url}/v1beta/models", headers={"x-goog-api-key": upstream.key})
                answer = geminis if geminis.is_success and "json" in geminis.headers.get("content-type", "") else answer
    except httpx.HTTPError as cause:
        raise Invalid(_("The upstream could not be reached: %s") % (str(cause) or type(cause).__name__)) from None
    if answer.status_code in (401, 402, 403):
        raise Invalid(_("The upstream refused the key, with status %d.") % answer.status_code)
    offered = _listed_models(answer)
    wanted = [channel.upstream_models.get(name, name) for name in channel.models if not name.endswith("*")]
    return Probe(round((time.monotonic() - began) * 1000), offered, [name for name in wanted if name not in offered])


def _listed_models(answer: httpx.Response) -> list[str]:
    try:
        body = answer.raise_for_status().json()
        listed = body["data"] if "data" in body else body["models"]
        return [str(model.get("id") or model["name"]).removeprefix("models/") for model in listed]
    except (httpx.HTTPError, ValueError, LookupError, TypeError, AttributeError):
        message = _("The upstream answered with status %d, but with no list of models. Check the address.")
        raise Invalid(message % answer.status_code) from None
