from celery import shared_task

from wallets import credits, holds


@shared_task
def sweep_expired_holds() -> None:
    holds.sweep_expired()


@shared_task
def lapse_expired_credits() -> None:
    credits.lapse_expired()
