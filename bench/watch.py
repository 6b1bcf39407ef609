import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bench.site import Site


@dataclass
class Samples:
    megabytes: list[float] = field(default_factory=list)
    lag_seconds: list[float] = field(default_factory=list)  # the age of the oldest call that the totals lack


@contextmanager
def watching(site: Site) -> Iterator[Samples]:
    """Sample memory and the lag of the daily totals once a second."""
    from django.db import connection
    from django.utils import timezone

    from billing.models import Pending

    samples, done = Samples(), threading.Event()

    def sample() -> None:
        while not done.wait(1):
            oldest = Pending.objects.order_by("id").values_list("created_at", flat=True).first()
            samples.lag_seconds.append((timezone.now() - oldest).total_seconds() if oldest else 0)
            samples.megabytes.append(site.python_megabytes())
        connection.close()

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()
