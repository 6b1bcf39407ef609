import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('pricing', '0004_credits'),
        ('redemption', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='batch',
            name='kind',
            field=models.CharField(choices=[('sold', 'Sold: cash'), ('gift', 'Gift: credit'), ('plan', 'VIP plan')], db_default='sold', verbose_name='kind'),
        ),
        migrations.AddField(
            model_name='batch',
            name='plan',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='pricing.plan', verbose_name='VIP plan'),
        ),
        migrations.AddField(
            model_name='batch',
            name='valid_days',
            field=models.PositiveSmallIntegerField(null=True, verbose_name='days that it lasts'),
        ),
        migrations.AddField(
            model_name='code',
            name='membership',
            field=models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='pricing.membership'),
        ),
        migrations.AlterField(
            model_name='batch',
            name='amount_micro',
            field=models.BigIntegerField(null=True, verbose_name='value of each code'),
        ),
        migrations.AddConstraint(
            model_name='batch',
            constraint=models.CheckConstraint(condition=models.Q(models.Q(('amount_micro__isnull', False), ('kind', 'sold'), ('plan', None), ('valid_days', None)), models.Q(('amount_micro__isnull', False), ('kind', 'gift'), ('plan', None)), models.Q(('amount_micro', None), ('kind', 'plan'), ('plan__isnull', False), ('valid_days__isnull', False)), _connector='OR'), name='batch_fits_its_kind'),
        ),
    ]
