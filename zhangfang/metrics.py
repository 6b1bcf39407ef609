"""/metrics, for Prometheus: the counters of all this server's web workers, and how far Celery is behind."""

import os
from collections.abc import Iterator

from django.db.models.functions import Now
from django.http import HttpResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, CollectorRegistry, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from rest_framework.request import Request

from billing.models import Pending
from common.api.views import View
from common.credentials import METRICS, OPERATOR
from rebates.models import Accrual


class Lag(Collector):
    def collect(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "zhangfang_lag_seconds", "Age of the oldest work that waits for Celery", labels=["work"]
        )
        for work, queue in ("totals", Pending.objects), ("rebates", Accrual.objects):
            oldest = queue.order_by("id").values_list(Now(), "created_at").first()
            lag.add_metric([work], (oldest[0] - oldest[1]).total_seconds() if oldest else 0)
        yield lag


class Metrics(View):
    roles = (METRICS, OPERATOR)

    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        registry = CollectorRegistry()
        registry.register(Lag())
        # `serve` and `web` set the variable. Under any other server there is only this process to ask.
        registry.register(MultiProcessCollector(None) if "PROMETHEUS_MULTIPROC_DIR" in os.environ else REGISTRY)
        return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


urlpatterns = [path("metrics", Metrics.as_view())]
