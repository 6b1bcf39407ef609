"""Which model a name in a call stands for."""

from pricing.models import Alias, PricedModel

WILDCARD = "*"


class ModelNames:
    def __init__(self) -> None:
        models = {model_id: (model_id, name) for model_id, name in PricedModel.objects.values_list("id", "name")}
        self._exact: dict[str, tuple[int, str]] = {}
        self._prefixes: dict[str, tuple[int, str]] = {}
        for alias, model_id in Alias.objects.values_list("name", "model_id"):
            if model_id not in models:
                continue  # made since the models were read; the revision has changed too
            if alias.endswith(WILDCARD):
                self._prefixes[alias.removesuffix(WILDCARD)] = models[model_id]
            else:
                self._exact[alias] = models[model_id]
        for model_id, name in models.values():
            self._exact[name] = (model_id, name)
        self._prefix_lengths = sorted({len(prefix) for prefix in self._prefixes}, reverse=True)

    def find(self, name: str) -> tuple[int, str] | None:
        """The model's id and own name. A name or an exact alias wins, and then the longest prefix."""
        if found := self._exact.get(name):
            return found
        for length in self._prefix_lengths:
            if found := self._prefixes.get(name[:length]):
                return found
        return None
