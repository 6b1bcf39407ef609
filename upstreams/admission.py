"""The meter's own tests of a call, made in the same batch as its hold."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from accounts.models import ApiKey
from billing import admission as billing
from billing.answers import Answer
from billing.authorization import hold_many
from billing.requests import AuthorizeRequest
from common.errors import Refusal, UnknownModel
from pricing.models import PricedModel
from pricing.pricebook import PriceBook
from upstreams.routing import Choice, Upstream, router_for
from upstreams.stored import Owners
from wallets.payers import Key

DEFAULT_MAX_LIVE_HOLDS = 5000


class MeteredRequest(AuthorizeRequest, kw_only=True):
    references: set[str] = set()
    mentions: set[str] = set()


class Admission(msgspec.Struct, gc=False):
    upstream: Upstream
    upstream_model: str | None
    payer: dict[str, Any]  # the fields of its settle that say who pays, and who serves
    prices_tokens: bool
    max_output_tokens: int | None = None


def admit_many(requests: Sequence[MeteredRequest]) -> list[Answer]:
    owners = Owners({each for request in requests for each in (*request.references, *request.mentions)})
    admissions: dict[str | None, Admission] = {}

    def screen(admitted: billing.Admission) -> None:
        request: Any = admitted.request
        if request.references or request.mentions:
            owners.check(admitted.customer.id, request.references, request.mentions)
        choice = _choose(admitted)
        payer = {
            "account": admitted.customer.id,
            "key_id": admitted.key and admitted.key.id,
            "channel": choice.upstream.name,
            "line": admitted.line,
        }
        admissions[request.request_id] = Admission(
            choice.upstream, choice.upstream_model, payer, bool(admitted.prices_tokens)
        )
        admitted.max_live_holds = admitted.max_live_holds or DEFAULT_MAX_LIVE_HOLDS
        admitted.call = payer | {
            "model": request.model,
            "options": request.options,
            "units": admitted.estimate and admitted.estimate.counters,
            "occurred_at": admitted.now,
        }

    answers = hold_many(requests, screen)
    for request, answer in zip(requests, answers, strict=True):
        if answer.status == 200:
            admissions[request.request_id].max_output_tokens = answer.body.max_output_tokens
            answer.body = admissions[request.request_id]
    return answers


def caller_of(api_key: str, address: str, model: str | None = None) -> billing.Admission:
    """For a route that costs nothing, and so is open to an empty wallet."""
    (outcome,) = billing.admit_all([AuthorizeRequest(api_key=api_key, address=address, model=model)])
    if isinstance(outcome, Refusal):
        raise outcome
    return outcome


def choose_for_free(
    api_key: str, address: str, model: str, references: Collection[str], mentions: Collection[str]
) -> Choice:
    caller = caller_of(api_key, address, model)
    Owners({*references, *mentions}).check(caller.customer.id, references, mentions)
    return _choose(caller)


def models_for(api_key: str, address: str) -> list[str]:
    caller = caller_of(api_key, address)
    return list(served_models(caller.book, caller.key, caller.line))


def served_models(book: PriceBook, key: Key | ApiKey | None, line: str | None) -> dict[str, str]:
    """The listed models that this key may call and a channel on the line serves, by the name to ask for."""
    router = router_for(book)
    listed = PricedModel.objects.filter(listed=True).order_by("name").values_list("name", "aliases__name")
    served = {}
    for name, alias in listed:
        if billing.may_call(key, name) and router.choose(name, name, line):
            served[name] = name
        elif alias and "*" not in alias and billing.may_call(key, alias, name) and router.choose(alias, name, line):
            served[alias] = name
    return served


def _choose(admitted: billing.Admission) -> Choice:
    asked = str(admitted.request.model)
    choice = router_for(admitted.book).choose(asked, admitted.model, admitted.line)
    if choice is None:
        where = f" on the line {admitted.line!r}" if admitted.line else ""
        raise UnknownModel(f"The model {asked!r} is not offered{where}.", "model")
    return choice
