from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Span',
            fields=[
                ('start', models.DateTimeField(primary_key=True, serialize=False)),
                ('end', models.DateTimeField(unique=True)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='Checkpoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('wallet_id', models.BigIntegerField()),
                ('start', models.DateTimeField(db_index=True)),
                ('sums', models.JSONField()),
            ],
            options={
                'default_permissions': (),
                'constraints': [models.UniqueConstraint(fields=('wallet_id', 'start'), name='one_checkpoint')],
            },
        ),
    ]
