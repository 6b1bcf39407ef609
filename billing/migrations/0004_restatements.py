from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('billing', '0003_charges'),
        ('pricing', '0004_credits'),
    ]

    operations = [
        migrations.AlterField(
            model_name='amendment',
            name='kind',
            field=models.CharField(choices=[('refund', 'Refund'), ('correction', 'Correction'), ('restatement', 'Change of channel')], verbose_name='kind'),
        ),
        migrations.AddIndex(
            model_name='amendment',
            index=models.Index(condition=models.Q(('kind', 'restatement')), fields=['channel', 'call'], name='restatement_by_channel'),
        ),
    ]
