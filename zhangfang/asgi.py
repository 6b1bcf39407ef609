import gc
import os

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zhangfang.settings")
django.setup()

from gateway.asgi import Front  # noqa: E402 - it imports models, so Django must be set up first

application = Front()

# Left alone, the collector would walk all of Django's objects every few batches.
gc.freeze()
gc.set_threshold(20_000)
