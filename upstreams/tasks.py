from celery import shared_task

from upstreams import stored, videos


@shared_task
def forget_old_objects() -> None:
    stored.forget_old()
    videos.forget_old()
