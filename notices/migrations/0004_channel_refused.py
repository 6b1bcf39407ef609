import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('notices', '0003_money_events'),
    ]

    operations = [
        migrations.AlterField(
            model_name='delivery',
            name='type',
            field=models.CharField(choices=[('wallet.low_balance', 'Low balance'), ('billing.overdraw', 'Overdraw'), ('wallet.topup', 'Top-up'), ('wallet.credit', 'Credit granted'), ('wallet.payout', 'Payout'), ('wallet.repayment', 'Repayment'), ('channel.refused', 'The upstream refused the site'), ('webhook.test', 'Test')], verbose_name='type'),
        ),
        migrations.AlterField(
            model_name='webhook',
            name='types',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(choices=[('wallet.low_balance', 'Low balance'), ('billing.overdraw', 'Overdraw'), ('wallet.topup', 'Top-up'), ('wallet.credit', 'Credit granted'), ('wallet.payout', 'Payout'), ('wallet.repayment', 'Repayment'), ('channel.refused', 'The upstream refused the site')]), size=None, verbose_name='events'),
        ),
    ]
