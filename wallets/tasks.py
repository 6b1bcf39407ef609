from celery import shared_task

from wallets import holds


@shared_task
def sweep_expired_holds() -> None:
    holds.sweep_expired()
