from celery import shared_task

from sales.purchases import renewals


@shared_task
def renew_plans() -> None:
    renewals.renew_due()
