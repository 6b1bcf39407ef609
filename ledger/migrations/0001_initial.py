import common.models
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Transfer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('amount_micro', models.BigIntegerField(verbose_name='amount')),
                ('balance_micro', models.BigIntegerField(verbose_name='balance after')),
                ('call_id', models.BigIntegerField(null=True, verbose_name='call')),
                ('kind', models.CharField(choices=[('topup', 'Top-up'), ('opening', 'Opening balance'), ('adjustment', 'Adjustment'), ('charge', 'Charge'), ('refund', 'Refund'), ('rebate', 'Rebate'), ('purchase', 'Plan purchase')], verbose_name='kind')),
                ('system_account', models.CharField(verbose_name='system account')),
                ('via', models.CharField(blank=True, verbose_name='via')),
                ('reference', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='reference')),
                ('note', models.TextField(blank=True, verbose_name='note')),
                ('actor', models.CharField(blank=True, verbose_name='made by')),
            ],
            options={
                'verbose_name': 'transfer',
                'verbose_name_plural': 'transfers',
            },
        ),
        migrations.CreateModel(
            name='Wallet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('balance_micro', models.BigIntegerField(default=0, editable=False, verbose_name='balance')),
            ],
            options={
                'verbose_name': 'wallet',
                'verbose_name_plural': 'wallets',
            },
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('type', models.CharField(verbose_name='type')),
                ('actor', models.CharField(blank=True, verbose_name='made by')),
                ('account', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='account')),
                ('team', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='team')),
                ('model', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='model')),
                ('request_id', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='request id')),
                ('amount_micro', models.BigIntegerField(null=True, verbose_name='amount')),
                ('due_micro', models.BigIntegerField(null=True, verbose_name='due')),
                ('charged_micro', models.BigIntegerField(null=True, verbose_name='charged')),
                ('detail', models.JSONField(null=True, verbose_name='detail')),
                ('occurred_at', models.DateTimeField(verbose_name='occurred at')),
                ('reviewed_at', models.DateTimeField(null=True, verbose_name='reviewed at')),
                ('reviewed_by', models.CharField(blank=True, db_default='', verbose_name='reviewed by')),
                ('review_note', models.TextField(blank=True, db_default='', verbose_name='review note')),
            ],
            options={
                'verbose_name': 'event',
                'verbose_name_plural': 'operations log',
                'indexes': [models.Index(fields=['type', 'id'], name='event_by_type'), models.Index(fields=['occurred_at'], name='event_by_time'), models.Index(fields=['account', 'id'], name='event_by_account'), models.Index(condition=models.Q(('team', ''), _negated=True), fields=['team', 'id'], name='event_by_team'), models.Index(condition=models.Q(('request_id', ''), _negated=True), fields=['request_id'], name='event_by_request'), models.Index(condition=models.Q(('reviewed_at', None), ('type', 'billing.overdraw')), fields=['id'], name='overdraw_to_review')],
                'constraints': [models.CheckConstraint(condition=models.Q(models.Q(('type', 'billing.overdraw'), _negated=True), ('amount_micro', django.db.models.expressions.CombinedExpression(models.F('due_micro'), '-', models.F('charged_micro'))), _connector='OR'), name='overdraw_is_the_shortfall')],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='event',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='9df67da394afb51cbe43799e9dd5626186e1f30d', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_8d4b1', table='ledger_event', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='event',
            trigger=pgtrigger.compiler.Trigger(name='only_the_review_changes', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."account" IS DISTINCT FROM (NEW."account") OR OLD."actor" IS DISTINCT FROM (NEW."actor") OR OLD."amount_micro" IS DISTINCT FROM (NEW."amount_micro") OR OLD."charged_micro" IS DISTINCT FROM (NEW."charged_micro") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at") OR OLD."detail" IS DISTINCT FROM (NEW."detail") OR OLD."due_micro" IS DISTINCT FROM (NEW."due_micro") OR OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."model" IS DISTINCT FROM (NEW."model") OR OLD."occurred_at" IS DISTINCT FROM (NEW."occurred_at") OR OLD."request_id" IS DISTINCT FROM (NEW."request_id") OR OLD."team" IS DISTINCT FROM (NEW."team") OR OLD."type" IS DISTINCT FROM (NEW."type"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='fded290b822a0b4714aaab7997c9edf6efc2ac25', operation='UPDATE', pgid='pgtrigger_only_the_review_changes_4a95d', table='ledger_event', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='wallet',
            constraint=models.CheckConstraint(condition=models.Q(('balance_micro__gte', 0)), name='balance_not_negative'),
        ),
        migrations.AddField(
            model_name='transfer',
            name='wallet',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='ledger.wallet', verbose_name='wallet'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='wallet',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='437e3fe1726fd87ed561d749041f3323ce10cc55', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_80a82', table='ledger_wallet', when='BEFORE')),
        ),
        migrations.AddIndex(
            model_name='transfer',
            index=models.Index(fields=['wallet', 'created_at'], name='transfer_statement'),
        ),
        migrations.AddIndex(
            model_name='transfer',
            index=models.Index(condition=models.Q(('kind', 'charge'), _negated=True), fields=['kind', 'id'], name='transfer_not_a_charge'),
        ),
        migrations.AddConstraint(
            model_name='transfer',
            constraint=models.UniqueConstraint(condition=models.Q(('reference', ''), _negated=True), fields=('reference', 'kind', 'via'), name='reference_used_once'),
        ),
        migrations.AddConstraint(
            model_name='transfer',
            constraint=models.CheckConstraint(condition=models.Q(('balance_micro__gte', 0)), name='balance_after_not_negative'),
        ),
        migrations.AddConstraint(
            model_name='transfer',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('amount_micro__lt', 0), ('kind__in', ['charge', 'purchase', 'adjustment'])), models.Q(('amount_micro__gt', 0), ('kind__in', ['topup', 'opening', 'refund', 'rebate', 'adjustment'])), _connector='OR'), name='direction_fits_kind'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='transfer',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='cec61d730d0a4010e2bc9ab843f2b562b12e4776', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_94de2', table='ledger_transfer', when='BEFORE')),
        ),
    ]
