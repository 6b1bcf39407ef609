import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0004_credits'),
        ('pricing', '0004_credits'),
    ]

    operations = [
        migrations.AddField(
            model_name='apikey',
            name='addresses',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), blank=True, db_default=[], default=list, size=None, verbose_name='IP addresses'),
        ),
        migrations.AddField(
            model_name='apikey',
            name='last_used_at',
            field=models.DateTimeField(editable=False, null=True, verbose_name='last used'),
        ),
        migrations.AddField(
            model_name='apikey',
            name='line',
            field=models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='pricing.serviceline', verbose_name='line'),
        ),
        migrations.AddField(
            model_name='apikey',
            name='models',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), blank=True, db_default=[], default=list, size=None, verbose_name='models'),
        ),
        migrations.AddField(
            model_name='site',
            name='max_live_holds',
            field=models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)], verbose_name='calls at once'),
        ),
    ]
