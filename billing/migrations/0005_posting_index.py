import django.contrib.postgres.indexes
from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0005_limits'),
        ('billing', '0004_restatements'),
        ('pricing', '0004_credits'),
    ]

    operations = [
        migrations.AddIndex(
            model_name='call',
            index=django.contrib.postgres.indexes.BrinIndex(autosummarize=True, fields=['settled_at'], name='call_by_posting'),
        ),
    ]
