import common.models
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('throttle', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Submission',
            fields=[
                ('digest', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False)),
                ('sealed_answer', models.BinaryField(null=True)),
                ('expires_at', models.DateTimeField(db_index=True)),
            ],
        ),
    ]
