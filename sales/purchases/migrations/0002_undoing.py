from datetime import datetime, timedelta

import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


def find_postponed(apps, schema_editor):
    """The log has the memberships that a purchase postponed, by plan and new end, just before it granted its own."""
    events = apps.get_model("ledger", "Event").objects
    memberships = apps.get_model("pricing", "Membership").objects
    for purchase in apps.get_model("purchases", "Purchase").objects.iterator():
        before = events.filter(account=purchase.account_id, created_at__lte=purchase.created_at).order_by("-id")
        older = memberships.filter(account=purchase.account_id, pk__lt=purchase.membership_id).order_by("ends_at", "id")
        granted, *earlier = before.filter(type__startswith="membership.")[:100] or [None]
        for event in earlier:
            moved = event.detail.get("ends_at") or event.detail.get("starts_at")
            if event.type != "membership.changed" or event.actor != granted.actor or not (moved["from"] and moved["to"]):
                break
            old, new = (datetime.fromisoformat(moved[side]) for side in ("from", "to"))
            if new - old != timedelta(days=purchase.days):
                break
            unclaimed = older.filter(plan__name=event.detail["plan"]).exclude(pk__in=purchase.postponed.all())
            if found := unclaimed.exclude(ends_at__lt=new).first():
                purchase.postponed.add(found)
    schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or else the new indexes could not be made


class Migration(migrations.Migration):

    dependencies = [
        ("ledger", "0001_initial"),
        ('pricing', '0001_initial'),
        ('purchases', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Undoing',
            fields=[
                ('purchase', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, serialize=False, to='purchases.purchase')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('reason', models.TextField(verbose_name='reason')),
                ('actor', models.CharField(verbose_name='made by')),
            ],
            options={
                'verbose_name': 'undoing of a purchase',
                'default_permissions': ['add'],
            },
        ),
        migrations.AddField(
            model_name='purchase',
            name='postponed',
            field=models.ManyToManyField(related_name='+', to='pricing.membership'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='undoing',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='63da99f4965c6dced3d11a8b2c7ae964a748a545', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_a1aec', table='purchases_undoing', when='BEFORE')),
        ),
        migrations.RunPython(find_postponed),
    ]
