from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0006_invoice_basis'),
    ]

    operations = [
        migrations.AddField(
            model_name='apikey',
            name='may_buy_plans',
            field=models.BooleanField(db_default=True, default=True, verbose_name='may buy plans'),
        ),
        migrations.AddField(
            model_name='login',
            name='language',
            field=models.CharField(blank=True, db_default=''),
        ),
    ]
