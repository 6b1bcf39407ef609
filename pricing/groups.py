from django.db.models.fields.json import KT

from pricing.models import PriceVersion


def model_groups() -> list[str]:
    """Every group that some version of a model's prices names."""
    named = PriceVersion.objects.order_by().values_list(KT("fields__group"), flat=True).distinct()
    return sorted(filter(None, named))
