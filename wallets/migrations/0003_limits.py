from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('wallets', '0002_credits'),
    ]

    operations = [
        migrations.AddField(
            model_name='hold',
            name='call',
            field=models.JSONField(null=True),
        ),
    ]
