import re
from decimal import Decimal

import common.models
import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


def read(problem, order):
    """A mismatch's fields, from the sentence that was all that an order kept of it."""
    fields = {"problem": problem, "cause": "other_order", "trade_number": "", "amount_micro": None}
    if paid := re.search(r"paid with ([\d.]+) yuan", problem):
        return fields | {"cause": "amount", "amount_micro": int(Decimal(paid[1]).scaleb(6))}
    if second := re.search(r"second time, by trade '(.+)'", problem):
        return fields | {"cause": "paid_twice", "trade_number": second[1], "amount_micro": order.amount_micro}
    return fields | {"cause": "merchant"} if "paid to merchant" in problem else fields


def carry_over(apps, schema_editor):
    """Those that were dealt with too, so that a payment which was squared by hand is not credited again."""
    orders, events = apps.get_model("payments", "Order").objects, apps.get_model("ledger", "Event").objects
    raised = events.filter(type="payment.mismatch").order_by("id").values_list("detail", flat=True)
    problems = {detail["order"]: detail["problem"] for detail in raised}
    closings = {event.detail["order"]: event for event in events.filter(type="payment.mismatch_closed").order_by("id")}
    for order in orders.filter(pk__in=problems):
        fields, closing = read(problems[order.pk], order), closings.get(order.pk)
        if order.is_mismatched:
            order.mismatches.create(**fields)
        elif closing and (fields["trade_number"] or not order.paid_at):
            closed = {"settled_at": closing.created_at, "settled_by": closing.actor, "note": closing.detail["note"]}
            order.mismatches.create(**fields, **closed, outcome="closed")
    schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # or else the tables could not be altered next


class Migration(migrations.Migration):

    dependencies = [
        ('payments', '0001_initial'), ('ledger', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Mismatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('cause', models.CharField(choices=[('amount', 'Another amount was paid'), ('merchant', 'Paid to another merchant'), ('paid_twice', 'Paid a second time'), ('unconfirmed', 'Reported as paid, but not confirmed'), ('refused', 'The wallet could not take it'), ('other_order', 'The trade belongs to another order'), ('later_news', 'Reported differently after it was settled'), ('refund', 'Refunded at the provider')], verbose_name='cause')),
                ('problem', models.TextField(verbose_name='detail')),
                ('trade_number', common.models.IdField(blank=True, db_collation='C', db_index=True, max_length=200, verbose_name="provider's trade number")),
                ('amount_micro', models.BigIntegerField(null=True, verbose_name='amount')),
                ('outcome', models.CharField(choices=[('open', 'Under review'), ('credited', 'Credited as paid'), ('closed', 'Closed with no credit'), ('superseded', 'Replaced by a later report')], default='open', verbose_name='state')),
                ('settled_at', models.DateTimeField(null=True, verbose_name='reviewed at')),
                ('settled_by', models.CharField(blank=True, verbose_name='reviewed by')),
                ('note', models.TextField(blank=True, verbose_name='note')),
            ],
            options={
                'ordering': ['id'],
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='mismatch',
            name='order',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='mismatches', to='payments.order'),
        ),
        migrations.AddConstraint(
            model_name='mismatch',
            constraint=models.UniqueConstraint(condition=models.Q(('outcome', 'credited')), fields=('order', 'trade_number'), name='trade_credited_by_hand_once'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='mismatch',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='5e39dcee63ece6851bebf328b43da1d8ae4dd5bb', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_0467c', table='payments_mismatch', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='mismatch',
            trigger=pgtrigger.compiler.Trigger(name='report_is_fixed', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."order_id" IS DISTINCT FROM (NEW."order_id") OR OLD."cause" IS DISTINCT FROM (NEW."cause") OR OLD."trade_number" IS DISTINCT FROM (NEW."trade_number") OR OLD."amount_micro" IS DISTINCT FROM (NEW."amount_micro"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='90313003ac088cf3b9ba82e2dafa66917701e304', operation='UPDATE', pgid='pgtrigger_report_is_fixed_2f3d8', table='payments_mismatch', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='mismatch',
            trigger=pgtrigger.compiler.Trigger(name='settled_once', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (NOT (OLD."outcome" = \'open\') AND OLD."outcome" IS DISTINCT FROM (NEW."outcome"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='88077629a51875dc48634e744be567b14cf2bea4', operation='UPDATE', pgid='pgtrigger_settled_once_1a056', table='payments_mismatch', when='BEFORE')),
        ),
        migrations.RunPython(carry_over),
        migrations.RemoveIndex(model_name="order", name="order_mismatched"),
        migrations.RemoveField(model_name="order", name="is_mismatched"),
    ]
