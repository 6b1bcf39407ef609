from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('wallets', '0003_limits'),
    ]

    operations = [
        migrations.CreateModel(
            name='Invoiced',
            fields=[
                ('wallet_id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('amount_micro', models.BigIntegerField(default=0)),
            ],
            options={
                'default_permissions': (),
                'constraints': [models.CheckConstraint(condition=models.Q(('amount_micro__gte', 0)), name='invoiced_not_negative')],
            },
        ),
    ]
