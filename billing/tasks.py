from celery import shared_task

from billing import totals


@shared_task
def build_daily_totals() -> None:
    totals.catch_up()
