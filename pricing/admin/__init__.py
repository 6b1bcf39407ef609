from django.utils.translation import gettext_lazy as _

from ledger.admin.wording import DETAIL_NAMES, EVENT_TYPES, name_fields
from pricing.admin import models, plans, site  # noqa: F401
from pricing.admin.price_forms import RULE_FORMS, DefinitionForm
from pricing.counters import LABELS
from pricing.models import ExchangeRate, Membership, Plan, PricedModel, PriceVersion, Site

for _form in (DefinitionForm, *RULE_FORMS):
    DETAIL_NAMES.update({name: field.label for name, field in _form.base_fields.items()})
DETAIL_NAMES.update({form.part: form.singular for form in RULE_FORMS}, prices=_("price"), aliases=_("aliases"))
DETAIL_NAMES.update(LABELS, days=_("days"))
name_fields(PricedModel, PriceVersion, Plan, Membership, ExchangeRate, Site)
EVENT_TYPES.update(
    {
        "price.changed": _("Price changed"),
        "model.changed": _("Model changed"),
        "plan.changed": _("VIP plan changed"),
        "membership.granted": _("VIP granted"),
        "membership.changed": _("VIP changed"),
        "exchange_rate.changed": _("Exchange rate set"),
        "site.changed": _("Site settings changed"),
    }
)
