import os
from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zhangfang.settings")
django_application: Any = get_wsgi_application()

from billing.gateway.asgi import Front  # noqa: E402 - it imports models, so Django must be set up first

# Django runs as WSGI. A fixed set of threads bounds its database connections, and an export streams as it is made;
# under Django's own ASGI handler each request would open a connection, and an export would be built in memory.
DJANGO_THREADS = 12

application = Front(WSGIMiddleware(django_application, workers=DJANGO_THREADS))
