import common.models
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0002_name_triggers_by_app'),
        ('pricing', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Holiday',
            fields=[
                ('date', models.DateField(primary_key=True, serialize=False, verbose_name='date')),
                ('name', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='name')),
                ('is_holiday', models.BooleanField(default=True, verbose_name='is a holiday')),
            ],
            options={
                'verbose_name': 'holiday',
                'verbose_name_plural': 'holidays',
            },
        ),
        migrations.CreateModel(
            name='ServiceLine',
            fields=[
                ('name', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False, verbose_name='name')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('factor', models.DecimalField(decimal_places=8, default=1, max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='factor')),
            ],
            options={
                'verbose_name': 'line',
                'verbose_name_plural': 'lines',
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Deal',
            fields=[
                ('id', models.AutoField(primary_key=True, serialize=False)),
                ('channel', common.models.IdField(blank=True, db_collation='C', db_index=True, max_length=200, null=True, verbose_name='channel')),
                ('group', common.models.IdField(blank=True, db_collation='C', max_length=200, null=True, verbose_name='model group')),
                ('factor', models.DecimalField(blank=True, decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='factor')),
                ('fields', models.JSONField(blank=True, null=True, verbose_name='definition')),
                ('usd_cny', models.DecimalField(blank=True, decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='yuan for one US dollar')),
                ('starts_at', models.DateTimeField(verbose_name='starts at')),
                ('ends_at', models.DateTimeField(blank=True, null=True, verbose_name='ends at')),
                ('actor', models.CharField(verbose_name='made by')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='created at')),
                ('account', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deals', to='accounts.account', verbose_name='account')),
                ('model', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deals', to='pricing.pricedmodel', verbose_name='model')),
                ('team', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deals', to='accounts.team', verbose_name='team')),
            ],
            options={
                'verbose_name': 'deal',
                'verbose_name_plural': 'deals',
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='holiday',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='5f5e810b6112c3aa4aafd52e3b60c6d989624eab', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_c9545', table='pricing_holiday', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='serviceline',
            constraint=models.CheckConstraint(condition=models.Q(('factor__gte', 0)), name='line_factor_not_negative'),
        ),
        migrations.AddField(
            model_name='deal',
            name='line',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deals', to='pricing.serviceline', verbose_name='line'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='serviceline',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='727dc999bc081f9b43ecec602d8ed43aa9e00f30', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_8305a', table='pricing_serviceline', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='serviceline',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='3ca3608b5d2bd37aec91645f6cafded51877e6b0', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_042f9', table='pricing_serviceline', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='deal',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('channel__isnull', False), ('account__isnull', True), ('team__isnull', True), ('line__isnull', True)), models.Q(('account__isnull', False), ('channel__isnull', True), ('team__isnull', True)), models.Q(('team__isnull', False), ('channel__isnull', True), ('account__isnull', True)), _connector='OR'), name='deal_has_one_party'),
        ),
        migrations.AddConstraint(
            model_name='deal',
            constraint=models.CheckConstraint(condition=models.Q(('model__isnull', True), ('group__isnull', True), _connector='OR'), name='deal_has_one_scope'),
        ),
        migrations.AddConstraint(
            model_name='deal',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('factor__isnull', False), ('fields__isnull', True)), models.Q(('fields__isnull', False), ('factor__isnull', True), ('model__isnull', False)), _connector='OR'), name='deal_has_factor_or_prices'),
        ),
        migrations.AddConstraint(
            model_name='deal',
            constraint=models.CheckConstraint(condition=models.Q(('ends_at__gte', models.F('starts_at')), ('factor__gte', 0), ('usd_cny__gt', 0)), name='deal_in_range'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='deal',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='03f110054b5069ec0c4b27af12b82ff1bc8f6ad3', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_6cf26', table='pricing_deal', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='deal',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='46a472734eac755ce76706470c2f90a71a13072c', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_e0d96', table='pricing_deal', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='deal',
            trigger=pgtrigger.compiler.Trigger(name='only_its_end_changes', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."id" IS DISTINCT FROM (NEW."id") OR OLD."channel" IS DISTINCT FROM (NEW."channel") OR OLD."account_id" IS DISTINCT FROM (NEW."account_id") OR OLD."team_id" IS DISTINCT FROM (NEW."team_id") OR OLD."model_id" IS DISTINCT FROM (NEW."model_id") OR OLD."group" IS DISTINCT FROM (NEW."group") OR OLD."line_id" IS DISTINCT FROM (NEW."line_id") OR OLD."factor" IS DISTINCT FROM (NEW."factor") OR OLD."fields" IS DISTINCT FROM (NEW."fields") OR OLD."usd_cny" IS DISTINCT FROM (NEW."usd_cny") OR OLD."starts_at" IS DISTINCT FROM (NEW."starts_at") OR OLD."actor" IS DISTINCT FROM (NEW."actor") OR OLD."created_at" IS DISTINCT FROM (NEW."created_at"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='160503486dd707dec94bb3f676f0da5682c48c12', operation='UPDATE', pgid='pgtrigger_only_its_end_changes_f0b4b', table='pricing_deal', when='BEFORE')),
        ),
    ]
