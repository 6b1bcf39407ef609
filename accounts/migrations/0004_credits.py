from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0003_site_identity_and_email'),
    ]

    operations = [
        migrations.AddField(
            model_name='site',
            name='topup_bonuses',
            field=models.JSONField(blank=True, default=list, verbose_name='top-up bonuses'),
        ),
    ]
