from notices.admin import alerts, webhooks  # noqa: F401 - importing them registers their pages
