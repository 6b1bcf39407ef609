from collections.abc import Callable
from typing import Any

from django.apps import AppConfig


class UpstreamsConfig(AppConfig):
    name = "upstreams"

    def ready(self) -> None:
        from pricing.losses import routes_wanted

        routes_wanted.connect(_routes)


def _routes(**signal: Any) -> Callable[[str, str | None], str | None]:
    """Tells the below-cost warning which channel the meter would send a model's calls to."""
    from upstreams.routing import Router

    router = Router()

    def channel_for(model: str, line: str | None) -> str | None:
        choice = router.choose(model, model, line)
        return choice.upstream.name if choice else None

    return channel_for
