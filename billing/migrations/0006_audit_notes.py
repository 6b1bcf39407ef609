import common.models
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('billing', '0005_posting_index'),
    ]

    operations = [
        migrations.CreateModel(
            name='AuditNote',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', common.models.IdField(db_collation='C', db_index=True, max_length=200)),
                ('figures', models.JSONField()),
            ],
            options={
                'default_permissions': (),
            },
        ),
    ]
