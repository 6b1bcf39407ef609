from tests.sales.payments.shop import fakes, shop  # noqa: F401
