import common.folding
import common.models
import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('ledger', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Credit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='time')),
                ('amount_micro', models.BigIntegerField(verbose_name='amount')),
                ('remaining_micro', models.BigIntegerField(db_default=0, verbose_name='remaining')),
                ('lapsed_micro', models.BigIntegerField(db_default=0, verbose_name='lapsed')),
                ('expires_at', models.DateTimeField(null=True, verbose_name='expires at')),
                ('ended_at', models.DateTimeField(null=True, verbose_name='ended at')),
                ('top_up_id', models.BigIntegerField(null=True)),
                ('membership_id', models.BigIntegerField(null=True)),
                ('refills_at', models.DateTimeField(null=True)),
                ('has_money', models.GeneratedField(db_persist=True, expression=models.Q(('remaining_micro__gt', 0)), output_field=models.BooleanField())),
                ('kind', models.CharField(choices=[('gift', 'Gift'), ('bonus', 'Top-up bonus'), ('allowance', 'Plan allowance')], verbose_name='kind')),
                ('via', models.CharField(blank=True, verbose_name='via')),
                ('reference', common.models.IdField(db_collation='C', max_length=200, verbose_name='reference')),
                ('groups', django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), null=True, size=None, verbose_name='model groups')),
                ('note', models.TextField(blank=True, verbose_name='note')),
                ('actor', models.CharField(blank=True, verbose_name='made by')),
            ],
            options={
                'verbose_name': 'credit',
                'verbose_name_plural': 'credits',
            },
        ),
        migrations.RemoveConstraint(
            model_name='transfer',
            name='direction_fits_kind',
        ),
        migrations.AddField(
            model_name='transfer',
            name='credit_balance_micro',
            field=models.BigIntegerField(null=True, verbose_name='credit after'),
        ),
        migrations.AddField(
            model_name='transfer',
            name='credit_id',
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name='transfer',
            name='credit_micro',
            field=models.BigIntegerField(null=True, verbose_name='credit'),
        ),
        migrations.AddField(
            model_name='transfer',
            name='owed_micro',
            field=models.BigIntegerField(null=True, verbose_name='owed'),
        ),
        migrations.AddField(
            model_name='wallet',
            name='credit_micro',
            field=models.BigIntegerField(db_default=0, editable=False, verbose_name='credit'),
        ),
        migrations.AddField(
            model_name='wallet',
            name='owed_micro',
            field=models.BigIntegerField(db_default=0, editable=False, verbose_name='owed'),
        ),
        migrations.AlterField(
            model_name='transfer',
            name='kind',
            field=models.CharField(choices=[('topup', 'Top-up'), ('opening', 'Opening balance'), ('adjustment', 'Adjustment'), ('charge', 'Charge'), ('refund', 'Refund'), ('rebate', 'Rebate'), ('purchase', 'Plan purchase'), ('payout', 'Payout'), ('repayment', 'Repayment'), ('grant', 'Credit granted'), ('lapse', 'Credit lapsed')], verbose_name='kind'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('actor', ''), _negated=True), fields=['actor', 'id'], name='event_by_actor'),
        ),
        migrations.AddIndex(
            model_name='transfer',
            index=models.Index(condition=models.Q(('kind__in', ['topup', 'repayment', 'payout'])), fields=['wallet', 'id'], name='transfer_paid_in_or_out'),
        ),
        migrations.AddIndex(
            model_name='transfer',
            index=models.Index(common.folding.Folded('reference'), condition=models.Q(('reference', ''), _negated=True), name='transfer_by_folded_reference'),
        ),
        migrations.AddConstraint(
            model_name='transfer',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('amount_micro__lt', 0), ('kind__in', ['charge', 'purchase', 'adjustment', 'payout'])), models.Q(('amount_micro__gt', 0), ('kind__in', ['topup', 'opening', 'refund', 'rebate', 'adjustment', 'purchase'])), models.Q(('amount_micro', 0), ('kind', 'repayment'), ('owed_micro__isnull', False), ('owed_micro__lt', 0)), models.Q(('amount_micro', 0), ('credit_micro__isnull', False), ('credit_micro__lt', 0), ('kind__in', ['charge', 'lapse'])), models.Q(('amount_micro', 0), ('credit_micro__gt', 0), ('credit_micro__isnull', False), ('kind__in', ['grant', 'refund'])), _connector='OR'), name='direction_fits_kind'),
        ),
        migrations.AddConstraint(
            model_name='transfer',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('credit_id', None), ('credit_micro', None)), models.Q(('amount_micro', 0), ('credit_id__isnull', False), ('credit_micro__isnull', False)), _connector='OR'), name='cash_or_credit'),
        ),
        migrations.AddConstraint(
            model_name='wallet',
            constraint=models.CheckConstraint(condition=models.Q(('credit_micro__gte', 0), ('owed_micro__gte', 0)), name='credit_and_owed_not_negative'),
        ),
        migrations.AddField(
            model_name='credit',
            name='wallet',
            field=models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='ledger.wallet', verbose_name='wallet'),
        ),
        migrations.AddIndex(
            model_name='credit',
            index=models.Index(models.F('wallet'), models.Func('expires_at', template="coalesce(%(expressions)s, 'infinity')"), condition=models.Q(('has_money', True)), name='credit_live'),
        ),
        migrations.AddIndex(
            model_name='credit',
            index=models.Index(condition=models.Q(('has_money', True)), fields=['expires_at'], name='credit_to_lapse'),
        ),
        migrations.AddIndex(
            model_name='credit',
            index=models.Index(fields=['wallet', 'id'], name='credit_by_wallet'),
        ),
        migrations.AddIndex(
            model_name='credit',
            index=models.Index(condition=models.Q(('kind', 'allowance')), fields=['membership_id', 'expires_at'], name='credit_of_membership'),
        ),
        migrations.AddConstraint(
            model_name='credit',
            constraint=models.UniqueConstraint(fields=('reference', 'kind', 'via'), name='reference_grants_once'),
        ),
        migrations.AddConstraint(
            model_name='credit',
            constraint=models.CheckConstraint(condition=models.Q(('amount_micro__gte', django.db.models.expressions.CombinedExpression(models.F('remaining_micro'), '+', models.F('lapsed_micro'))), ('lapsed_micro__gte', 0), ('remaining_micro__gte', 0)), name='credit_within_its_amount'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='credit',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='ebeeb99a39a472a6796f194b61f16d64bc8a9308', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_a51b9', table='ledger_credit', when='BEFORE')),
        ),
    ]
