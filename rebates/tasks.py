from celery import shared_task

from rebates import services


@shared_task
def pay_rebates() -> None:
    services.pay_out()
