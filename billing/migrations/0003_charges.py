from importlib import import_module

import common.json
import common.models
import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from decimal import Decimal
from django.db import migrations, models

CODES = import_module("billing.migrations.0002_fold_counters_into_lines").CODES | {"web_search": "search", "per_call": "call"}
TOTALS = ("dailytotal", "sitetotal")
BILL = """
    cost_micro, due_micro, channel, lines, flags, usd_cny, multiplier, multiplier_source, discount, price_version_id,
    plan_id, length_rule, price_window, multiplier_window
"""
# Each takes its call's id, which is what the queue of the totals knows it by.
AMENDMENTS_FROM_REFUNDS = f"""
    INSERT INTO billing_amendment (
        id, call_id, number, kind, reference, created_at, reason, actor,
        paid_personal_micro, paid_team_micro, returned_micro, refunded_micro, {BILL}
    )
    SELECT id, id, 1, 'refund', '', created_at, reason, actor,
        0, 0, paid_personal_micro + paid_team_micro, paid_personal_micro + paid_team_micro, {BILL}
    FROM billing_refund JOIN billing_call ON id = call_id;
    SELECT setval(pg_get_serial_sequence('billing_amendment', 'id'), max(id)) FROM billing_amendment
"""
RIGHTS = """
    UPDATE auth_permission SET codename = replace(codename, '_refund', '_amendment')
    WHERE content_type_id IN (SELECT id FROM django_content_type WHERE (app_label, model) = ('billing', 'refund'));
    UPDATE django_content_type SET model = 'amendment' WHERE (app_label, model) = ('billing', 'refund')
"""
QUEUE = """
    UPDATE billing_pending SET kind = 'amendments' WHERE is_refund;
    INSERT INTO billing_pending (kind, ids, is_refund)
    SELECT 'sales', jsonb_agg(id), false FROM ledger_transfer WHERE kind = 'purchase' HAVING count(*) > 0
"""
COUNTERS = f"""
    UPDATE billing_{{}} SET counters = jsonb_strip_nulls(
        jsonb_build_object({", ".join(f"'{code}', nullif({name}, 0)" for name, code in CODES.items())})
    )
"""


class Migration(migrations.Migration):

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
        ('ledger', '0002_credits'),
        ('accounts', '0004_credits'),
        ('billing', '0002_fold_counters_into_lines'),
        ('pricing', '0004_credits'),
    ]

    operations = [
        migrations.RenameField("pending", "call_ids", "ids"),
        migrations.AddField("pending", "kind", models.CharField(default="calls"), preserve_default=False),
        migrations.AddField(
            model_name='call',
            name='cost_deal_id',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='cost_lines',
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='deal_id',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='had_credit',
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='inviter_is_teammate',
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='legs',
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='line',
            field=common.models.IdField(db_collation='C', max_length=200, null=True, verbose_name='line'),
        ),
        migrations.AddField(
            model_name='call',
            name='line_factor',
            field=models.DecimalField(decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='factor of the line'),
        ),
        migrations.AddField(
            model_name='call',
            name='options',
            field=models.JSONField(null=True, verbose_name='options'),
        ),
        migrations.AddField(
            model_name='call',
            name='paid_credit_micro',
            field=models.BigIntegerField(null=True, verbose_name='paid from credit'),
        ),
        migrations.AddField(
            model_name='call',
            name='personal_pays_first',
            field=models.BooleanField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='price_options',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='rebate_rate',
            field=models.DecimalField(decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='rebate rate'),
        ),
        migrations.AddField(
            model_name='call',
            name='unpriced',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), null=True, size=None),
        ),
        migrations.AddField(
            model_name='call',
            name='unread_fields',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), null=True, size=None),
        ),
        migrations.AddField(
            model_name='call',
            name='unread_usage',
            field=models.TextField(null=True),
        ),
        migrations.AddField(
            model_name='call',
            name='upstream_id',
            field=common.models.IdField(db_collation='C', max_length=200, null=True, verbose_name="upstream's request id"),
        ),
        migrations.AddField(
            model_name='call',
            name='variants',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), null=True, size=None),
        ),
        migrations.AddField(
            model_name='dailytotal',
            name='counters',
            field=models.JSONField(db_default={}, decoder=common.json.ExactDecoder),
        ),
        migrations.AddField(
            model_name='dailytotal',
            name='credit_spent_micro',
            field=models.BigIntegerField(db_default=0, verbose_name='credit spent'),
        ),
        migrations.AddField(
            model_name='dailytotal',
            name='plan_sales_micro',
            field=models.BigIntegerField(db_default=0, verbose_name='plan sales'),
        ),
        migrations.AddField(
            model_name='parkedcall',
            name='payer',
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name='parkedcall',
            name='write_off_reason',
            field=models.TextField(blank=True, db_default='', verbose_name='reason'),
        ),
        migrations.AddField(
            model_name='parkedcall',
            name='written_off_at',
            field=models.DateTimeField(null=True, verbose_name='written off at'),
        ),
        migrations.AddField(
            model_name='parkedcall',
            name='written_off_by',
            field=models.CharField(blank=True, db_default='', verbose_name='written off by'),
        ),
        migrations.AddField(
            model_name='sitetotal',
            name='counters',
            field=models.JSONField(db_default={}, decoder=common.json.ExactDecoder),
        ),
        migrations.AddField(
            model_name='sitetotal',
            name='credit_spent_micro',
            field=models.BigIntegerField(db_default=0, verbose_name='credit spent'),
        ),
        migrations.AddField(
            model_name='sitetotal',
            name='plan_sales_micro',
            field=models.BigIntegerField(db_default=0, verbose_name='plan sales'),
        ),
        migrations.CreateModel(
            name='Amendment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cost_micro', models.BigIntegerField(verbose_name='cost')),
                ('due_micro', models.BigIntegerField(verbose_name='due')),
                ('paid_personal_micro', models.BigIntegerField(verbose_name='paid by the personal wallet')),
                ('paid_team_micro', models.BigIntegerField(verbose_name='paid by the team wallet')),
                ('paid_credit_micro', models.BigIntegerField(null=True, verbose_name='paid from credit')),
                ('legs', models.TextField(null=True)),
                ('rebate_micro', models.BigIntegerField(null=True, verbose_name='rebate')),
                ('channel', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='channel')),
                ('lines', models.TextField(blank=True)),
                ('cost_lines', models.TextField(null=True)),
                ('flags', models.CharField(blank=True, verbose_name='flags')),
                ('unpriced', django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), null=True, size=None)),
                ('usd_cny', models.DecimalField(decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='exchange rate')),
                ('multiplier', models.DecimalField(decimal_places=8, max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='multiplier')),
                ('multiplier_source', models.CharField(verbose_name='source of the multiplier')),
                ('discount', models.DecimalField(decimal_places=8, max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='discount')),
                ('line_factor', models.DecimalField(decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='factor of the line')),
                ('deal_id', models.BigIntegerField(null=True)),
                ('cost_deal_id', models.BigIntegerField(null=True)),
                ('length_rule', models.SmallIntegerField(null=True)),
                ('price_window', models.SmallIntegerField(null=True)),
                ('multiplier_window', models.SmallIntegerField(null=True)),
                ('variants', django.contrib.postgres.fields.ArrayField(base_field=models.SmallIntegerField(), null=True, size=None)),
                ('price_options', models.JSONField(null=True)),
                ('number', models.IntegerField()),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('returned_micro', models.BigIntegerField(verbose_name='returned')),
                ('refunded_micro', models.BigIntegerField(verbose_name='refunded')),
                ('kind', models.CharField(choices=[('refund', 'Refund'), ('correction', 'Correction')], verbose_name='kind')),
                ('reference', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='reference')),
                ('reason', models.TextField(verbose_name='reason')),
                ('actor', models.CharField(verbose_name='made by')),
                ('call', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='amendments', to='billing.call', verbose_name='call')),
                ('corrected_version', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.priceversion', verbose_name='price version')),
                ('plan', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.plan', verbose_name='VIP plan')),
                ('price_version', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.priceversion', verbose_name='price version')),
            ],
            options={
                'verbose_name': 'refund or correction',
                'verbose_name_plural': 'refunds and corrections',
                'ordering': ['call_id', 'number'],
                'default_permissions': ['view', 'add'],
            },
        ),
        migrations.CreateModel(
            name='Correction',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('reference', common.models.IdField(db_collation='C', max_length=200, unique=True, verbose_name='reference')),
                ('reason', models.TextField(verbose_name='reason')),
                ('actor', models.CharField(verbose_name='made by')),
                ('start', models.DateTimeField(verbose_name='from')),
                ('end', models.DateTimeField(verbose_name='up to')),
                ('channel', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='channel')),
                ('collect', models.BooleanField(default=False, verbose_name='collects a higher bill')),
                ('done_at', models.DateTimeField(null=True)),
                ('done_id', models.BigIntegerField(default=0)),
                ('matching', models.BigIntegerField(default=0, verbose_name='calls that match')),
                ('examined', models.BigIntegerField(default=0, verbose_name='calls examined')),
                ('calls', models.BigIntegerField(default=0, verbose_name='calls changed')),
                ('returned_micro', models.BigIntegerField(default=0, verbose_name='returned')),
                ('collected_micro', models.BigIntegerField(default=0, verbose_name='collected')),
                ('cost_change_micro', models.BigIntegerField(default=0, verbose_name='change in cost')),
                ('unpriceable', models.BigIntegerField(default=0, verbose_name='calls that could not be priced')),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished at')),
                ('account', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.account', verbose_name='account')),
                ('model', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='pricing.pricedmodel', verbose_name='model')),
            ],
            options={
                'verbose_name': 'correction',
                'verbose_name_plural': 'corrections',
                'default_permissions': ['view', 'add'],
            },
        ),
        migrations.AddIndex(
            model_name='amendment',
            index=models.Index(fields=['kind', 'created_at'], name='amendment_by_time'),
        ),
        migrations.AddIndex(
            model_name='amendment',
            index=models.Index(condition=models.Q(('reference', ''), _negated=True), fields=['reference', 'kind'], name='amendment_by_reference'),
        ),
        migrations.AddConstraint(
            model_name='amendment',
            constraint=models.UniqueConstraint(fields=('call', 'number'), name='amendments_in_a_row'),
        ),
        migrations.AddConstraint(
            model_name='amendment',
            constraint=models.UniqueConstraint(condition=models.Q(('kind', 'refund'), models.Q(('reference', ''), _negated=True)), fields=('reference',), name='reference_refunds_once'),
        ),
        migrations.AddConstraint(
            model_name='amendment',
            constraint=models.CheckConstraint(condition=models.Q(('due_micro__gte', django.db.models.expressions.CombinedExpression(django.db.models.expressions.CombinedExpression(models.F('paid_personal_micro'), '+', models.F('paid_team_micro')), '+', models.F('refunded_micro'))), ('paid_personal_micro__gte', 0), ('paid_team_micro__gte', 0), ('refunded_micro__gte', 0)), name='amended_from_zero_to_due'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='amendment',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='62d44727acb8d8e842ce080a8bf37bd857f67716', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_ccfc3', table='billing_amendment', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='correction',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='f5a40fa5cdea0ef20568ac9d9617530e1a12bf12', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_648ee', table='billing_correction', when='BEFORE')),
        ),
        migrations.RunSQL([AMENDMENTS_FROM_REFUNDS, RIGHTS, QUEUE, *map(COUNTERS.format, TOTALS)]),
        migrations.RemoveField("pending", "is_refund"),
        migrations.DeleteModel("Refund"),
        *(migrations.RemoveField(model, name) for model in ("call", *TOTALS) for name in CODES),
    ]
