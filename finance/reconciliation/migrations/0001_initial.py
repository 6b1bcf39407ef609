import common.models
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='PaymentBill',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='uploaded at')),
                ('first', models.DateField(verbose_name='first day')),
                ('last', models.DateField(verbose_name='last day')),
                ('name', models.CharField(verbose_name='file')),
                ('digest', models.CharField(unique=True)),
                ('actor', models.CharField(verbose_name='uploaded by')),
                ('paid_micro', models.BigIntegerField()),
                ('refunded_micro', models.BigIntegerField()),
                ('fees_micro', models.BigIntegerField()),
                ('provider', models.CharField(choices=[('alipay', 'Alipay'), ('wechatpay', 'WeChat Pay'), ('epay', 'EPay')], verbose_name='payment provider')),
                ('content', models.BinaryField()),
            ],
            options={
                'verbose_name': "payment provider's bill",
                'verbose_name_plural': 'payment reconciliation',
                'default_permissions': ['add', 'view'],
            },
        ),
        migrations.CreateModel(
            name='SupplierBill',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), verbose_name='uploaded at')),
                ('first', models.DateField(verbose_name='first day')),
                ('last', models.DateField(verbose_name='last day')),
                ('name', models.CharField(verbose_name='file')),
                ('digest', models.CharField(unique=True)),
                ('actor', models.CharField(verbose_name='uploaded by')),
                ('channel', common.models.IdField(db_collation='C', max_length=200, verbose_name='channel')),
                ('format', models.CharField(verbose_name='format')),
                ('zone', models.CharField(verbose_name='time zone')),
                ('is_own', models.BooleanField()),
                ('rows', models.BigIntegerField(default=0)),
                ('rows_outside', models.BigIntegerField(default=0)),
                ('matched_by_id', models.BigIntegerField(default=0)),
                ('passed_over', models.JSONField(default=list)),
                ('tallies', models.JSONField(default=list)),
                ('restating_for', models.CharField(blank=True)),
            ],
            options={
                'verbose_name': "supplier's bill",
                'verbose_name_plural': 'supplier reconciliation',
                'default_permissions': ['add', 'view'],
            },
        ),
        migrations.CreateModel(
            name='Finding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField(null=True, verbose_name='day')),
                ('theirs_micro', models.BigIntegerField(null=True)),
                ('ours_micro', models.BigIntegerField(null=True)),
                ('their_calls', models.BigIntegerField(null=True, verbose_name='their calls')),
                ('our_calls', models.BigIntegerField(null=True, verbose_name='our calls')),
                ('model', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='model')),
                ('call_id', models.BigIntegerField(null=True)),
                ('row', models.BigIntegerField(null=True)),
                ('verdict', models.CharField(choices=[('matches', 'Matches'), ('only_theirs', 'Only they have it'), ('only_ours', 'Only we have it'), ('differs', 'Differs'), ('overcharged', 'They charged more'), ('undercharged', 'They charged less'), ('to_restate', 'To restate'), ('restated', 'Restated'), ('unpriceable', 'Cannot be priced'), ('unread', 'Not read')])),
                ('part', models.CharField(blank=True, db_default='')),
                ('upstream_id', common.models.IdField(blank=True, db_collation='C', db_default='', max_length=200, verbose_name="upstream's request id")),
                ('request_id', common.models.IdField(blank=True, db_collation='C', db_default='', max_length=200, verbose_name='request id')),
                ('channel', common.models.IdField(blank=True, db_collation='C', db_default='', max_length=200, verbose_name='channel')),
                ('remark', models.TextField(blank=True, db_default='')),
                ('bill', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, to='reconciliation.supplierbill')),
            ],
            options={
                'default_permissions': (),
                'indexes': [models.Index(fields=['bill', 'verdict', 'id'], name='findings_by_verdict')],
            },
        ),
        migrations.CreateModel(
            name='DayTotal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField(null=True, verbose_name='day')),
                ('theirs_micro', models.BigIntegerField(null=True)),
                ('ours_micro', models.BigIntegerField(null=True)),
                ('their_calls', models.BigIntegerField(null=True, verbose_name='their calls')),
                ('our_calls', models.BigIntegerField(null=True, verbose_name='our calls')),
                ('model', common.models.IdField(blank=True, db_collation='C', max_length=200, verbose_name='model')),
                ('bill', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.CASCADE, to='reconciliation.supplierbill')),
            ],
            options={
                'default_permissions': (),
                'indexes': [models.Index(fields=['bill', 'id'], name='supplier_days_by_bill')],
            },
        ),
    ]
