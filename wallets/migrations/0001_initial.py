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
        ('ledger', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Meter',
            fields=[
                ('name', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False)),
                ('day', models.DateField()),
                ('day_micro', models.BigIntegerField()),
                ('month_micro', models.BigIntegerField()),
                ('lifetime_micro', models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Token',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('digest', common.models.IdField(db_collation='C', editable=False, max_length=200, unique=True)),
                ('hint', models.CharField(editable=False, verbose_name='ends with')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False, verbose_name='created at')),
                ('revoked_at', models.DateTimeField(editable=False, null=True, verbose_name='revoked at')),
                ('role', models.CharField(choices=[('operator', 'Operator'), ('gateway', 'Gateway'), ('metrics', 'Metrics')], verbose_name='role')),
            ],
            options={
                'verbose_name': 'token',
                'verbose_name_plural': 'tokens',
            },
        ),
        migrations.CreateModel(
            name='Account',
            fields=[
                ('id', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False, verbose_name='id')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False, verbose_name='created at')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='email')),
                ('pay_from', models.CharField(choices=[('team', 'Team wallet'), ('personal', 'Personal wallet')], default='team', verbose_name='pays first')),
                ('team_cap_micro', models.BigIntegerField(blank=True, null=True, verbose_name='cap on the team wallet')),
                ('team_cap_period', models.CharField(choices=[('daily', 'Daily'), ('monthly', 'Monthly'), ('lifetime', 'Lifetime')], default='monthly', verbose_name='cap period')),
                ('discount', models.DecimalField(decimal_places=8, default=Decimal('1'), max_digits=13, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('1'))], verbose_name='discount')),
                ('suspended', models.BooleanField(default=False, verbose_name='suspended')),
                ('inviter', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='invitees', to='wallets.account', verbose_name='inviter')),
                ('wallet', models.OneToOneField(editable=False, on_delete=django.db.models.deletion.PROTECT, to='ledger.wallet', verbose_name='wallet')),
            ],
            options={
                'verbose_name': 'account',
                'verbose_name_plural': 'accounts',
            },
        ),
        migrations.CreateModel(
            name='Hold',
            fields=[
                ('request_id', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False, verbose_name='request id')),
                ('wallet_id', models.BigIntegerField(db_index=True)),
                ('team_wallet_id', models.BigIntegerField(null=True)),
                ('key_id', models.BigIntegerField(null=True)),
                ('personal_micro', models.BigIntegerField()),
                ('team_micro', models.BigIntegerField()),
                ('expires_at', models.DateTimeField()),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('team_micro__gt', 0)), fields=['team_wallet_id'], name='hold_on_team')],
                'constraints': [models.CheckConstraint(condition=models.Q(('personal_micro__gte', 0), ('team_micro__gte', 0)), name='hold_not_negative')],
            },
        ),
        migrations.CreateModel(
            name='Team',
            fields=[
                ('id', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False, verbose_name='id')),
                ('name', models.CharField(blank=True, max_length=200, verbose_name='name')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False, verbose_name='created at')),
                ('owner', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='owned_teams', to='wallets.account', verbose_name='owner')),
                ('wallet', models.OneToOneField(editable=False, on_delete=django.db.models.deletion.PROTECT, to='ledger.wallet', verbose_name='wallet')),
            ],
            options={
                'verbose_name': 'team',
                'verbose_name_plural': 'teams',
            },
        ),
        migrations.AddField(
            model_name='account',
            name='team',
            field=models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='members', to='wallets.team', verbose_name='team'),
        ),
        migrations.CreateModel(
            name='ApiKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('digest', common.models.IdField(db_collation='C', editable=False, max_length=200, unique=True)),
                ('hint', models.CharField(editable=False, verbose_name='ends with')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False, verbose_name='created at')),
                ('revoked_at', models.DateTimeField(editable=False, null=True, verbose_name='revoked at')),
                ('expires_at', models.DateTimeField(blank=True, null=True, verbose_name='expires at')),
                ('cap_micro', models.BigIntegerField(blank=True, null=True, verbose_name='spending cap')),
                ('cap_period', models.CharField(choices=[('daily', 'Daily'), ('monthly', 'Monthly'), ('lifetime', 'Lifetime')], default='monthly', verbose_name='cap period')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='keys', to='wallets.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'API key',
                'verbose_name_plural': 'API keys',
                'constraints': [models.CheckConstraint(condition=models.Q(('cap_micro__gte', 0)), name='key_cap_not_negative')],
            },
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='apikey',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='c675708e83d29a4ca689be7aa4ed925a473bc806', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_5732c', table='wallets_apikey', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='team',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='afb6836f631863dee15f0edc90cc612d32e8c95f', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_cfc57', table='wallets_team', when='BEFORE')),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.CheckConstraint(condition=models.Q(('inviter', models.F('id')), _negated=True), name='no_self_invitation'),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.CheckConstraint(condition=models.Q(('discount__range', (0, 1))), name='discount_from_0_to_1'),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.CheckConstraint(condition=models.Q(('team_cap_micro__gte', 0)), name='team_cap_not_negative'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='account',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='09bf42e0a99abc06dee8f5f394d0b31a95448bed', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_955a5', table='wallets_account', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='account',
            trigger=pgtrigger.compiler.Trigger(name='inviter_set_once', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."inviter_id" IS NOT NULL AND OLD."inviter_id" IS DISTINCT FROM (NEW."inviter_id"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='9cf901ab1bb95c0e15f3e22a52082d66d6126a19', operation='UPDATE', pgid='pgtrigger_inviter_set_once_c2484', table='wallets_account', when='BEFORE')),
        ),
    ]
