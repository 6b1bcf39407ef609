import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0007_key_purchases_and_language'),
        ('notices', '0004_channel_refused'),
    ]

    operations = [
        migrations.CreateModel(
            name='KeyHabit',
            fields=[
                ('key', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='accounts.apikey')),
                ('day', models.DateField()),
                ('habit_micro', models.BigIntegerField(null=True)),
                ('is_told', models.BooleanField()),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='ReachedCap',
            fields=[
                ('key', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='+', serialize=False, to='accounts.apikey')),
                ('since', models.DateField(null=True)),
                ('cap_micro', models.BigIntegerField()),
                ('spent_micro', models.BigIntegerField()),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.AlterField(
            model_name='delivery',
            name='type',
            field=models.CharField(choices=[('wallet.low_balance', 'Low balance'), ('billing.overdraw', 'Overdraw'), ('wallet.topup', 'Top-up'), ('wallet.credit', 'Credit granted'), ('wallet.payout', 'Payout'), ('wallet.repayment', 'Repayment'), ('channel.refused', 'The upstream refused the site'), ('key.surge', 'Key spends far beyond its habit'), ('key.cap_reached', 'Key reached its cap'), ('webhook.test', 'Test')], verbose_name='type'),
        ),
        migrations.AlterField(
            model_name='webhook',
            name='types',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(choices=[('wallet.low_balance', 'Low balance'), ('billing.overdraw', 'Overdraw'), ('wallet.topup', 'Top-up'), ('wallet.credit', 'Credit granted'), ('wallet.payout', 'Payout'), ('wallet.repayment', 'Repayment'), ('channel.refused', 'The upstream refused the site'), ('key.surge', 'Key spends far beyond its habit'), ('key.cap_reached', 'Key reached its cap')]), size=None, verbose_name='events'),
        ),
    ]
