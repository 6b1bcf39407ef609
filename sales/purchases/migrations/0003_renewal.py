import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0002_name_triggers_by_app'),
        ('ledger', '0001_initial'),
        ('pricing', '0001_initial'),
        ('purchases', '0002_undoing'),
    ]

    operations = [
        migrations.CreateModel(
            name='Renewal',
            fields=[
                ('account', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='accounts.account')),
                ('price_micro', models.BigIntegerField()),
                ('days', models.PositiveSmallIntegerField()),
                ('language', models.CharField()),
                ('starts_at', models.DateTimeField()),
                ('next_try_at', models.DateTimeField(db_index=True, null=True)),
                ('obstacle', models.CharField(blank=True, choices=[('balance', 'The personal wallet does not have enough cash.'), ('terms', 'The plan is no longer sold on the terms that were agreed to.'), ('suspended', 'This account is suspended.'), ('membership', "The operator has changed this account's plan.")])),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='pricing.plan')),
                ('untold', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='ledger.event')),
            ],
            options={
                'default_permissions': (),
            },
        ),
    ]
