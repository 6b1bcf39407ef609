import common.models
import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('pricing', '0003_plan_max_live_holds'),
    ]

    operations = [
        migrations.CreateModel(
            name='StoredObject',
            fields=[
                ('pk', models.CompositePrimaryKey('object_id', 'account', blank=True, editable=False, primary_key=True, serialize=False)),
                ('object_id', common.models.IdField(db_collation='C', max_length=200)),
                ('account', common.models.IdField(db_collation='C', max_length=200)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Channel',
            fields=[
                ('id', models.AutoField(primary_key=True, serialize=False)),
                ('name', common.models.IdField(db_collation='C', max_length=200, unique=True, verbose_name='name')),
                ('url', models.CharField(max_length=2000, verbose_name='address')),
                ('key', models.CharField(blank=True)),
                ('models', django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), size=None, verbose_name='models')),
                ('upstream_models', models.JSONField(blank=True, default=dict, verbose_name="the upstream's names")),
                ('paused', models.BooleanField(default=False, verbose_name='paused')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False, verbose_name='created at')),
                ('line', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='pricing.serviceline', verbose_name='line')),
            ],
            options={
                'verbose_name': 'channel',
                'verbose_name_plural': 'channels',
            },
        ),
        migrations.CreateModel(
            name='VideoTask',
            fields=[
                ('request_id', common.models.IdField(db_collation='C', max_length=200, primary_key=True, serialize=False)),
                ('task_id', common.models.IdField(db_collation='C', db_index=True, max_length=200)),
                ('account', common.models.IdField(db_collation='C', max_length=200)),
                ('path', models.CharField()),
                ('asked', models.JSONField()),
                ('payer', models.JSONField()),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True)),
                ('next_poll_at', models.DateTimeField(db_index=True, null=True)),
                ('channel', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='video_tasks', to='upstreams.channel')),
            ],
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='channel',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='551be9a5373b1a0343512aa7cf1844ddf4fa286d', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_1f018', table='upstreams_channel', when='AFTER')),
        ),
    ]
