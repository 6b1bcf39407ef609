import os

from celery import Celery
from celery.schedules import crontab

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "zhangfang.settings")

app = Celery("zhangfang")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()

# Each task finds its own work in PostgreSQL, so a lost or repeated message changes nothing.
SECONDS_BETWEEN_RUNS = {
    "billing.tasks.build_daily_totals": 8,
    "billing.tasks.finish_corrections": 5,
    "billing.checkpoints.tasks.build_checkpoints": 10,
    "finance.reconciliation.tasks.finish_restating": 5,
    "wallets.tasks.lapse_expired_credits": 5,
    "rebates.tasks.pay_rebates": 5,
    "notices.tasks.find_notices": 5,
    "notices.tasks.find_leaks": 15,
    "notices.tasks.send_notices": 2,
    "notices.tasks.forget_old_notices": 3600,
    "sales.purchases.tasks.renew_plans": 30,
    "sales.payments.tasks.query_due_orders": 5,
    "wallets.tasks.sweep_expired_holds": 60,
    "upstreams.tasks.forget_old_objects": 3600,
    "backoffice.tasks.rank_customers": 600,
    "zhangfang.tasks.clear_sessions": 3600,
}
app.conf.beat_schedule = {
    # Runs that pile up while no worker is running expire, since one does the work of all.
    task: {"task": task, "schedule": seconds, "options": {"expires": 2 * seconds}}
    for task, seconds in SECONDS_BETWEEN_RUNS.items()
} | {"nightly audit": {"task": "billing.tasks.nightly_audit", "schedule": crontab(hour=4, minute=0)}}
