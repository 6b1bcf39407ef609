from ledger.admin import events  # noqa: F401
