from celery import shared_task

from billing.checkpoints import building

SECONDS_A_ROUND = 8  # a site with years to count must not keep the worker from its other tasks


@shared_task
def build_checkpoints() -> None:
    building.catch_up(SECONDS_A_ROUND)
