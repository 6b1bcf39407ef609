from celery import shared_task

from finance.reconciliation.suppliers import restating


@shared_task
def finish_restating() -> None:
    restating.go_on()
