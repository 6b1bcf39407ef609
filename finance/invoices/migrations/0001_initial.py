import common.models
import django.core.validators
import django.db.models.deletion
import django.db.models.expressions
import django.db.models.functions.datetime
import django.db.models.lookups
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('ledger', '0003_posting_index'),
    ]

    operations = [
        migrations.CreateModel(
            name='Title',
            fields=[
                ('buyer', models.CharField(choices=[('company', 'A company or organisation'), ('person', 'A person')], default='company', verbose_name='made out to')),
                ('name', models.CharField(max_length=100, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='invoice title')),
                ('tax_number', models.CharField(blank=True, max_length=40, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='tax number')),
                ('address', models.CharField(blank=True, max_length=200, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='registered address')),
                ('phone', models.CharField(blank=True, max_length=40, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='registered phone')),
                ('bank', models.CharField(blank=True, max_length=100, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='bank')),
                ('bank_account', models.CharField(blank=True, max_length=50, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='bank account')),
                ('email', models.EmailField(max_length=254, verbose_name='email for invoices')),
                ('actor', models.CharField(verbose_name='made by')),
                ('wallet', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='ledger.wallet')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='InvoiceRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('buyer', models.CharField(choices=[('company', 'A company or organisation'), ('person', 'A person')], default='company', verbose_name='made out to')),
                ('name', models.CharField(max_length=100, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='invoice title')),
                ('tax_number', models.CharField(blank=True, max_length=40, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='tax number')),
                ('address', models.CharField(blank=True, max_length=200, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='registered address')),
                ('phone', models.CharField(blank=True, max_length=40, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='registered phone')),
                ('bank', models.CharField(blank=True, max_length=100, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='bank')),
                ('bank_account', models.CharField(blank=True, max_length=50, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='bank account')),
                ('email', models.EmailField(max_length=254, verbose_name='email for invoices')),
                ('actor', models.CharField(verbose_name='made by')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='asked at')),
                ('amount_micro', models.BigIntegerField(verbose_name='amount')),
                ('type', models.CharField(choices=[('ordinary', 'Ordinary VAT invoice'), ('special', 'Special VAT invoice')], verbose_name='type of invoice')),
                ('note', models.TextField(blank=True, verbose_name='remark on the invoice')),
                ('reference', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='reference')),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('issued', 'Issued'), ('refused', 'Refused'), ('voided', 'Voided')], default='waiting', verbose_name='state')),
                ('number', models.CharField(blank=True, verbose_name='invoice number')),
                ('issued_at', models.DateTimeField(null=True, verbose_name='issued at')),
                ('ended_at', models.DateTimeField(null=True, verbose_name='refused or voided at')),
                ('reason', models.TextField(blank=True, verbose_name='reason')),
                ('wallet', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='ledger.wallet')),
            ],
            options={
                'verbose_name': 'invoice request',
                'verbose_name_plural': 'invoice requests',
                'default_permissions': ['view', 'change'],
                'indexes': [models.Index(fields=['state', 'id'], name='invoice_by_state')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('reference', ''), _negated=True), fields=('reference',), name='reference_asks_once'), models.UniqueConstraint(condition=models.Q(('number', ''), _negated=True), fields=('number',), name='invoice_number_used_once'), models.CheckConstraint(condition=models.Q(django.db.models.lookups.Exact(django.db.models.expressions.CombinedExpression(models.F('amount_micro'), '%%', models.Value(10000)), 0), ('amount_micro__gt', 0)), name='invoice_in_whole_fen'), models.CheckConstraint(condition=models.Q(models.Q(('ended_at', None), ('issued_at', None), ('number', ''), ('state', 'waiting')), models.Q(('ended_at__isnull', False), ('issued_at', None), ('number', ''), ('state', 'refused')), models.Q(models.Q(('number', ''), _negated=True), ('ended_at', None), ('issued_at__isnull', False), ('state', 'issued')), models.Q(models.Q(('number', ''), _negated=True), ('ended_at__isnull', False), ('issued_at__isnull', False), ('state', 'voided')), _connector='OR'), name='invoice_fits_its_state')],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='invoicerequest',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='7ad76f6abd4898ddd2c3cb6f2874af8a9ce7ef7b', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_add57', table='invoices_invoicerequest', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='invoicerequest',
            trigger=pgtrigger.compiler.Trigger(name='money_never_changes', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."wallet_id" IS DISTINCT FROM (NEW."wallet_id") OR OLD."amount_micro" IS DISTINCT FROM (NEW."amount_micro") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='e4daacdf84694181f04fb77aa9ea5f04bd6f52f5', operation='UPDATE', pgid='pgtrigger_money_never_changes_3ae12', table='invoices_invoicerequest', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='invoicerequest',
            trigger=pgtrigger.compiler.Trigger(name='state_only_moves_on', sql=pgtrigger.compiler.UpsertTriggerSql(declare='DECLARE _is_valid_transition BOOLEAN;', func='SELECT CONCAT(OLD."state", \':\', NEW."state") = ANY(\'{waiting:issued,waiting:refused,issued:voided}\'::text[]) INTO _is_valid_transition; IF (_is_valid_transition IS FALSE AND OLD."state" IS DISTINCT FROM NEW."state") THEN RAISE EXCEPTION \'pgtrigger: Invalid transition of field "state" from "%" to "%" on table %\', OLD."state", NEW."state", TG_TABLE_NAME; ELSE RETURN NEW; END IF;', hash='37ac01eec6c9537aea650a216df96d7e082f666e', operation='UPDATE', pgid='pgtrigger_state_only_moves_on_6f9b1', table='invoices_invoicerequest', when='BEFORE')),
        ),
    ]
