from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0005_limits'),
    ]

    operations = [
        migrations.AddField(
            model_name='site',
            name='invoice_basis',
            field=models.CharField(choices=[('spent', 'Cash that was paid in and spent'), ('paid_in', 'Cash that was paid in, spent or not'), ('none', 'Nothing: the site takes no invoice requests')], default='spent', verbose_name='what can be invoiced'),
        ),
    ]
