import common.models
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('pricing', '0001_initial'),
        ('wallets', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Call',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cache_read', models.BigIntegerField(null=True, verbose_name='Cache read')),
                ('cache_write_1h', models.BigIntegerField(null=True, verbose_name='Cache write (1 hour)')),
                ('cache_write_5m', models.BigIntegerField(null=True, verbose_name='Cache write (5 min)')),
                ('input_audio', models.BigIntegerField(null=True, verbose_name='Audio input')),
                ('input_image', models.BigIntegerField(null=True, verbose_name='Image input')),
                ('input_video', models.BigIntegerField(null=True, verbose_name='Video input')),
                ('input_text', models.BigIntegerField(null=True, verbose_name='Text input')),
                ('reasoning', models.BigIntegerField(null=True, verbose_name='Reasoning')),
                ('output_audio', models.BigIntegerField(null=True, verbose_name='Audio output')),
                ('output_image', models.BigIntegerField(null=True, verbose_name='Image output')),
                ('output_text', models.BigIntegerField(null=True, verbose_name='Text output')),
                ('web_search', models.BigIntegerField(null=True, verbose_name='Web search')),
                ('per_call', models.BigIntegerField(null=True, verbose_name='Per call')),
                ('occurred_at', models.DateTimeField(verbose_name='occurred at')),
                ('settled_at', models.DateTimeField(verbose_name='settled at')),
                ('fingerprint', models.BigIntegerField()),
                ('cost_micro', models.BigIntegerField(verbose_name='cost')),
                ('due_micro', models.BigIntegerField(verbose_name='due')),
                ('paid_personal_micro', models.BigIntegerField(verbose_name='paid by the personal wallet')),
                ('paid_team_micro', models.BigIntegerField(verbose_name='paid by the team wallet')),
                ('rebate_micro', models.BigIntegerField(null=True, verbose_name='rebate')),
                ('balance_micro', models.BigIntegerField(verbose_name='balance after')),
                ('team_balance_micro', models.BigIntegerField(null=True, verbose_name='team balance after')),
                ('duration_ms', models.BigIntegerField(null=True, verbose_name='duration (ms)')),
                ('length_rule', models.SmallIntegerField(null=True)),
                ('price_window', models.SmallIntegerField(null=True)),
                ('multiplier_window', models.SmallIntegerField(null=True)),
                ('request_id', common.models.IdField(db_collation='C', max_length=200, unique=True, verbose_name='request id')),
                ('trace_id', common.models.IdField(db_collation='C', max_length=200, null=True, verbose_name='trace id')),
                ('channel', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='channel')),
                ('usd_cny', models.DecimalField(decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='exchange rate')),
                ('multiplier', models.DecimalField(decimal_places=8, max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='multiplier')),
                ('multiplier_source', models.CharField(verbose_name='source of the multiplier')),
                ('discount', models.DecimalField(decimal_places=8, max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='discount')),
                ('flags', models.CharField(blank=True, verbose_name='flags')),
                ('lines', models.TextField(blank=True)),
                ('account', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='wallets.account', verbose_name='account')),
                ('key', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='wallets.apikey', verbose_name='API key')),
                ('model', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.pricedmodel', verbose_name='model')),
                ('plan', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.plan', verbose_name='VIP plan')),
                ('price_version', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.priceversion', verbose_name='price version')),
                ('team', models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='wallets.team', verbose_name='team')),
            ],
            options={
                'verbose_name': 'call',
                'verbose_name_plural': 'calls',
            },
        ),
        migrations.CreateModel(
            name='Pending',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('call_ids', models.JSONField()),
                ('is_refund', models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name='Refund',
            fields=[
                ('call', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='refund', serialize=False, to='billing.call', verbose_name='call')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('reason', models.TextField(verbose_name='reason')),
                ('actor', models.CharField(verbose_name='made by')),
            ],
            options={
                'verbose_name': 'refund',
                'verbose_name_plural': 'refunds',
            },
        ),
        migrations.CreateModel(
            name='DailyTotal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cache_read', models.BigIntegerField(null=True, verbose_name='Cache read')),
                ('cache_write_1h', models.BigIntegerField(null=True, verbose_name='Cache write (1 hour)')),
                ('cache_write_5m', models.BigIntegerField(null=True, verbose_name='Cache write (5 min)')),
                ('input_audio', models.BigIntegerField(null=True, verbose_name='Audio input')),
                ('input_image', models.BigIntegerField(null=True, verbose_name='Image input')),
                ('input_video', models.BigIntegerField(null=True, verbose_name='Video input')),
                ('input_text', models.BigIntegerField(null=True, verbose_name='Text input')),
                ('reasoning', models.BigIntegerField(null=True, verbose_name='Reasoning')),
                ('output_audio', models.BigIntegerField(null=True, verbose_name='Audio output')),
                ('output_image', models.BigIntegerField(null=True, verbose_name='Image output')),
                ('output_text', models.BigIntegerField(null=True, verbose_name='Text output')),
                ('web_search', models.BigIntegerField(null=True, verbose_name='Web search')),
                ('per_call', models.BigIntegerField(null=True, verbose_name='Per call')),
                ('date', models.DateField(verbose_name='date')),
                ('calls', models.BigIntegerField(verbose_name='calls')),
                ('charged_micro', models.BigIntegerField(verbose_name='charged')),
                ('refunded_micro', models.BigIntegerField(verbose_name='refunded')),
                ('rebate_micro', models.BigIntegerField(verbose_name='rebate')),
                ('team_spent_micro', models.BigIntegerField(verbose_name='spent from the team wallet')),
                ('cost_micro', models.DecimalField(decimal_places=0, max_digits=38, verbose_name='cost')),
                ('due_micro', models.DecimalField(decimal_places=0, max_digits=38, verbose_name='due')),
                ('channel', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='channel')),
                ('account', common.models.IdField(db_collation='C', max_length=200, verbose_name='account')),
                ('team', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='team')),
                ('key_id', models.BigIntegerField(verbose_name='API key')),
                ('model', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.pricedmodel', verbose_name='model')),
            ],
            options={
                'verbose_name': 'daily total',
                'verbose_name_plural': 'daily totals',
            },
        ),
        migrations.CreateModel(
            name='ParkedCall',
            fields=[
                ('request_id', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False, verbose_name='request id')),
                ('model', common.models.IdField(db_collation='C', max_length=200, verbose_name='model')),
                ('occurred_at', models.DateTimeField(db_index=True, verbose_name='occurred at')),
                ('cause', models.TextField(verbose_name='cause')),
                ('body', models.TextField()),
                ('account', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='wallets.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'parked call',
                'verbose_name_plural': 'parked calls',
            },
        ),
        migrations.CreateModel(
            name='SiteTotal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cache_read', models.BigIntegerField(null=True, verbose_name='Cache read')),
                ('cache_write_1h', models.BigIntegerField(null=True, verbose_name='Cache write (1 hour)')),
                ('cache_write_5m', models.BigIntegerField(null=True, verbose_name='Cache write (5 min)')),
                ('input_audio', models.BigIntegerField(null=True, verbose_name='Audio input')),
                ('input_image', models.BigIntegerField(null=True, verbose_name='Image input')),
                ('input_video', models.BigIntegerField(null=True, verbose_name='Video input')),
                ('input_text', models.BigIntegerField(null=True, verbose_name='Text input')),
                ('reasoning', models.BigIntegerField(null=True, verbose_name='Reasoning')),
                ('output_audio', models.BigIntegerField(null=True, verbose_name='Audio output')),
                ('output_image', models.BigIntegerField(null=True, verbose_name='Image output')),
                ('output_text', models.BigIntegerField(null=True, verbose_name='Text output')),
                ('web_search', models.BigIntegerField(null=True, verbose_name='Web search')),
                ('per_call', models.BigIntegerField(null=True, verbose_name='Per call')),
                ('date', models.DateField(verbose_name='date')),
                ('calls', models.BigIntegerField(verbose_name='calls')),
                ('charged_micro', models.BigIntegerField(verbose_name='charged')),
                ('refunded_micro', models.BigIntegerField(verbose_name='refunded')),
                ('rebate_micro', models.BigIntegerField(verbose_name='rebate')),
                ('team_spent_micro', models.BigIntegerField(verbose_name='spent from the team wallet')),
                ('cost_micro', models.DecimalField(decimal_places=0, max_digits=38, verbose_name='cost')),
                ('due_micro', models.DecimalField(decimal_places=0, max_digits=38, verbose_name='due')),
                ('channel', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='channel')),
                ('model', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='pricing.pricedmodel', verbose_name='model')),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='refund',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='c4098fa915fab6e1e466b9db64b9e32c33ee6999', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_34dcd', table='billing_refund', when='BEFORE')),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['occurred_at'], name='call_by_time'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['account', 'occurred_at'], name='call_by_account'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('team__isnull', False)), fields=['team', 'occurred_at'], name='call_by_team'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('trace_id__isnull', False)), fields=['trace_id'], name='call_by_trace'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('flags', ''), _negated=True), fields=['flags', 'occurred_at'], name='call_flagged'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(fields=['model'], name='call_by_model'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('channel', ''), _negated=True), fields=['channel'], name='call_by_channel'),
        ),
        migrations.AddIndex(
            model_name='call',
            index=models.Index(condition=models.Q(('key__isnull', False)), fields=['key'], name='call_by_key'),
        ),
        migrations.AddConstraint(
            model_name='call',
            constraint=models.CheckConstraint(condition=models.Q(('due_micro__gte', django.db.models.expressions.CombinedExpression(models.F('paid_personal_micro'), '+', models.F('paid_team_micro'))), ('paid_personal_micro__gte', 0), ('paid_team_micro__gte', 0)), name='charged_from_zero_to_due'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='call',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='abf21d09c2eb9cc138cafe1afb8b75894d257af9', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_57577', table='billing_call', when='BEFORE')),
        ),
        migrations.AddIndex(
            model_name='dailytotal',
            index=models.Index(fields=['date'], name='daily_by_date'),
        ),
        migrations.AddIndex(
            model_name='dailytotal',
            index=models.Index(condition=models.Q(('team', ''), _negated=True), fields=['team', 'date'], name='daily_by_team'),
        ),
        migrations.AddIndex(
            model_name='dailytotal',
            index=models.Index(condition=models.Q(('key_id', 0), _negated=True), fields=['key_id', 'date'], name='daily_by_key'),
        ),
        migrations.AddConstraint(
            model_name='dailytotal',
            constraint=models.UniqueConstraint(fields=('account', 'date', 'model', 'channel', 'team', 'key_id'), name='one_daily_total'),
        ),
        migrations.AddConstraint(
            model_name='sitetotal',
            constraint=models.UniqueConstraint(fields=('date', 'model', 'channel'), name='one_site_total'),
        ),
    ]
