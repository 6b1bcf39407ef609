from celery import shared_task

from sales.payments import querying


@shared_task
def query_due_orders() -> None:
    querying.query_due_orders()
