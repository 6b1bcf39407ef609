import common.models
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('wallets', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Alias',
            fields=[
                ('name', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False, verbose_name='name')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('starts_at', models.DateTimeField(verbose_name='starts at')),
                ('ends_at', models.DateTimeField(blank=True, null=True, verbose_name='ends at')),
            ],
            options={
                'verbose_name': 'VIP membership',
                'verbose_name_plural': 'VIP memberships',
            },
        ),
        migrations.CreateModel(
            name='Plan',
            fields=[
                ('id', models.AutoField(primary_key=True, serialize=False)),
                ('name', common.models.IdField(db_collation='C', max_length=200, unique=True, verbose_name='name')),
                ('multiplier', models.DecimalField(blank=True, decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='default multiplier')),
                ('groups', models.JSONField(blank=True, default=dict, verbose_name='multipliers by model group')),
                ('price_micro', models.BigIntegerField(blank=True, null=True, verbose_name='price')),
                ('days', models.PositiveSmallIntegerField(default=30, verbose_name='days that a purchase lasts')),
            ],
            options={
                'verbose_name': 'VIP plan',
                'verbose_name_plural': 'VIP plans',
            },
        ),
        migrations.CreateModel(
            name='PricedModel',
            fields=[
                ('id', models.AutoField(primary_key=True, serialize=False)),
                ('name', common.models.IdField(db_collation='C', max_length=200, unique=True, verbose_name='name')),
                ('description', models.TextField(blank=True, verbose_name='description')),
                ('listed', models.BooleanField(default=True, verbose_name='shown in the catalogue')),
            ],
            options={
                'verbose_name': 'model',
                'verbose_name_plural': 'models',
            },
        ),
        migrations.CreateModel(
            name='PriceVersion',
            fields=[
                ('id', models.AutoField(primary_key=True, serialize=False)),
                ('effective_from', models.DateTimeField(verbose_name='in force from')),
                ('fields', models.JSONField(verbose_name='definition')),
                ('source', models.TextField(blank=True, verbose_name='source')),
                ('actor', models.CharField(verbose_name='made by')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='created at')),
            ],
            options={
                'verbose_name': 'price version',
                'verbose_name_plural': 'price versions',
                'ordering': ['effective_from', 'id'],
            },
        ),
        migrations.CreateModel(
            name='Revision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.UUIDField()),
            ],
        ),
        migrations.CreateModel(
            name='Site',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('multiplier', models.DecimalField(decimal_places=8, default=Decimal('1'), max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='site multiplier')),
                ('rebate_rate', models.DecimalField(decimal_places=8, default=Decimal('0'), max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('1'))], verbose_name='rebate rate')),
                ('signup_open', models.BooleanField(default=False, verbose_name='anyone may sign up')),
            ],
            options={
                'verbose_name': 'site settings',
                'verbose_name_plural': 'site settings',
            },
        ),
        migrations.CreateModel(
            name='ExchangeRate',
            fields=[
                ('date', models.DateField(primary_key=True, serialize=False, verbose_name='date')),
                ('usd_cny', models.DecimalField(decimal_places=8, max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='yuan for one US dollar')),
            ],
            options={
                'verbose_name': 'exchange rate',
                'verbose_name_plural': 'exchange rates',
                'constraints': [models.CheckConstraint(condition=models.Q(('usd_cny__gt', 0)), name='rate_above_zero')],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='exchangerate',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='710aefc864d96fce96ad69801420eff06e332c32', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_d2ef9', table='pricing_exchangerate', when='AFTER')),
        ),
        migrations.AddField(
            model_name='membership',
            name='account',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to='wallets.account', verbose_name='account'),
        ),
        migrations.AddConstraint(
            model_name='plan',
            constraint=models.CheckConstraint(condition=models.Q(('days__gt', 0), ('multiplier__gte', 0), ('price_micro__gt', 0)), name='plan_in_range'),
        ),
        migrations.AddField(
            model_name='membership',
            name='plan',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='memberships', to='pricing.plan', verbose_name='VIP plan'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='plan',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='b5d1850c03630b1539b4cfd3d627cf74de8be5e3', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_e6314', table='pricing_plan', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='plan',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='aae511f936030e601b1ed2a0ae9e03889e440d34', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_f6b55', table='pricing_plan', when='AFTER')),
        ),
        migrations.AddField(
            model_name='alias',
            name='model',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='aliases', to='pricing.pricedmodel'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='pricedmodel',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='fa78af8fc003223006e9ebfccd9497c416778ea5', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_17b0a', table='pricing_pricedmodel', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='pricedmodel',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='84724da58e2f0fcd418ae487bd8894bb078388cb', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_5d5c4', table='pricing_pricedmodel', when='AFTER')),
        ),
        migrations.AddField(
            model_name='priceversion',
            name='model',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='versions', to='pricing.pricedmodel', verbose_name='model'),
        ),
        migrations.AddConstraint(
            model_name='site',
            constraint=models.CheckConstraint(condition=models.Q(('id', 1)), name='one_site'),
        ),
        migrations.AddConstraint(
            model_name='site',
            constraint=models.CheckConstraint(condition=models.Q(('multiplier__gte', 0), ('rebate_rate__range', (0, 1))), name='site_in_range'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='site',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='9a6bccd90d90e8087cf7ad89617f076097a39292', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_719df', table='pricing_site', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.CheckConstraint(condition=models.Q(('ends_at__gte', models.F('starts_at'))), name='ends_after_start'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='alias',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='75b913ca0b281457badfd26b6d4bf643573ef93e', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_9f0d5', table='pricing_alias', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='priceversion',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='2059dd2fca3c545fd452ec900926efbda5476597', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_0bb53', table='pricing_priceversion', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='priceversion',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='4daa0280f4aca645b267da648611a650da2454ca', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_7a563', table='pricing_priceversion', when='AFTER')),
        ),
    ]
