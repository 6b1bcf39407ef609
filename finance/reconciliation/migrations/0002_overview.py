from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('reconciliation', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='paymentbill',
            name='overview',
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name='paymentbill',
            name='overview_revision',
            field=models.CharField(blank=True, db_default=''),
        ),
    ]
