import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0003_site_identity_and_email'),
        ('ledger', '0001_initial'),
        ('notices', '0001_initial'),
    ]

    operations = [
        migrations.AlterModelOptions(
            name='email',
            options={'verbose_name': 'sent email', 'verbose_name_plural': 'sent emails'},
        ),
        migrations.AddField(
            model_name='email',
            name='account',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='accounts.account', verbose_name='account'),
        ),
        migrations.AddField(
            model_name='email',
            name='purpose',
            field=models.CharField(choices=[('alert', 'Alert'), ('confirm', 'Confirming an address'), ('reset', 'Password reset'), ('moved', 'Change of address')], db_default='alert', verbose_name='purpose'),
        ),
        migrations.AlterField(
            model_name='email',
            name='event',
            field=models.ForeignKey(db_constraint=False, db_index=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='ledger.event', verbose_name='event'),
        ),
    ]
