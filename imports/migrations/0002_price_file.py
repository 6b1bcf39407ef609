import common.models
import django.core.validators
import django.db.models.functions.datetime
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('imports', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='PriceFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(verbose_name='file')),
                ('content', models.BinaryField()),
                ('source', models.CharField(choices=[('litellm', 'LiteLLM'), ('new-api', 'new-api')], verbose_name='source')),
                ('patterns', models.CharField(blank=True, verbose_name='models to take')),
                ('drop_prefix', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='prefix to drop')),
                ('rate', models.DecimalField(blank=True, decimal_places=8, max_digits=13, null=True, validators=[django.core.validators.MinValueValidator(Decimal('0')), django.core.validators.MaxValueValidator(Decimal('10000'))], verbose_name='yuan for a dollar')),
                ('zero_is_free', models.BooleanField(default=False, verbose_name='a price of 0 means free')),
                ('overwrite', models.BooleanField(default=False, verbose_name='also replace prices that were set by hand')),
                ('actor', models.CharField(verbose_name='uploaded by')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='uploaded at')),
                ('confirmed_at', models.DateTimeField(null=True, verbose_name='confirmed at')),
            ],
            options={
                'verbose_name': 'price file',
                'verbose_name_plural': 'price imports',
                'default_permissions': ['add', 'view'],
            },
        ),
    ]
