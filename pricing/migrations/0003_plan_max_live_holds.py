import django.core.validators
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('pricing', '0002_deals_lines_holidays'),
    ]

    operations = [
        migrations.AddField(
            model_name='plan',
            name='max_live_holds',
            field=models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(1000000)], verbose_name='calls at once'),
        ),
    ]
