from celery import shared_task

from backoffice.home import rankings


@shared_task
def rank_customers() -> None:
    rankings.rank_customers()
