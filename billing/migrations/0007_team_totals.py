import common.json
import common.models
import django.db.models.deletion
from django.db import migrations, models

NUMBERS = """
    calls charged_micro refunded_micro rebate_micro team_spent_micro credit_spent_micro plan_sales_micro cost_micro due_micro
""".split()
SUM_THE_DAILY_TOTALS = f"""
    INSERT INTO billing_teamtotal (date, model_id, channel, team, has_key, {", ".join(NUMBERS)}, counters)
    SELECT date, model_id, channel, team, key_id <> 0, {", ".join(f"sum({name})" for name in NUMBERS)}, (
        SELECT coalesce(jsonb_object_agg(key, trim_scale(quantity)), jsonb_build_object()) FROM (
            SELECT key, sum(value::numeric) AS quantity FROM unnest(array_agg(counters)) one, jsonb_each(one) GROUP BY 1
        ) summed WHERE quantity <> 0
    ) FROM billing_dailytotal GROUP BY 1, 2, 3, 4, 5
"""


class Migration(migrations.Migration):

    dependencies = [
        ('billing', '0006_audit_notes'),
        ('pricing', '0004_credits'),
    ]

    operations = [
        migrations.CreateModel(
            name='TeamTotal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('date', models.DateField(verbose_name='date')),
                ('calls', models.BigIntegerField(verbose_name='calls')),
                ('charged_micro', models.BigIntegerField(verbose_name='charged')),
                ('refunded_micro', models.BigIntegerField(verbose_name='refunded')),
                ('rebate_micro', models.BigIntegerField(verbose_name='rebate')),
                ('team_spent_micro', models.BigIntegerField(verbose_name='spent from the team wallet')),
                ('credit_spent_micro', models.BigIntegerField(db_default=0, verbose_name='credit spent')),
                ('plan_sales_micro', models.BigIntegerField(db_default=0, verbose_name='plan sales')),
                ('counters', models.JSONField(db_default={}, decoder=common.json.ExactDecoder)),
                ('cost_micro', models.DecimalField(decimal_places=0, max_digits=38, verbose_name='cost')),
                ('due_micro', models.DecimalField(decimal_places=0, max_digits=38, verbose_name='due')),
                ('channel', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='channel')),
                ('team', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='team')),
                ('has_key', models.BooleanField()),
                ('model', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.pricedmodel', verbose_name='model')),
            ],
            options={
                'default_permissions': (),
                'indexes': [models.Index(fields=['date'], name='team_total_by_date')],
                'constraints': [models.UniqueConstraint(fields=('team', 'date', 'model', 'channel', 'has_key'), name='one_team_total')],
            },
        ),
        migrations.RunSQL(SUM_THE_DAILY_TOTALS, migrations.RunSQL.noop),
    ]
