"""Which of our models a supplier's name stands for."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from django.utils.translation import gettext as _

from finance.reconciliation.suppliers.terms import BillTerms
from imports import files
from imports.cells import simplified
from pricing.models import PricedModel
from pricing.pricebook import current_pricebook
from upstreams.models import Channel

_DATE = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8})$")


def model_namer(terms: BillTerms) -> Callable[[str], str]:
    """It answers their own name for a model that we do not have, and asks the database nothing."""
    names = current_pricebook().names
    renamed = Channel.objects.filter(name=terms.channel).values_list("upstream_models", flat=True).first() or {}
    stated = {theirs: ours for ours, theirs in renamed.items()} | terms.models
    alike = defaultdict(list)
    for name in PricedModel.objects.values_list("name", flat=True):
        alike[_likeness(name)].append(name)

    @lru_cache(maxsize=4096)
    def our_name(theirs: str) -> str:
        if not theirs:
            return ""
        bare = files.identifier(theirs, _("The model")).rpartition("/")[2]
        spellings = [theirs, _DATE.sub("", theirs), bare, _DATE.sub("", bare)]
        for spelling in spellings:
            if found := names.find(stated.get(spelling, spelling)):
                return found[1]
        candidates = alike.get(_likeness(theirs), [])
        return candidates[0] if len(candidates) == 1 else theirs

    return our_name


def _likeness(name: str) -> str:
    """The same for claude-opus-4-6, "Claude Opus 4.6" and anthropic/claude-opus-4.6-20260205."""
    return simplified(_DATE.sub("", name.rpartition("/")[2]))
