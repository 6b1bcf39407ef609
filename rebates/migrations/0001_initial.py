import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('wallets', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Earning',
            fields=[
                ('invitee', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='earning', serialize=False, to='wallets.account')),
                ('earned_micro', models.BigIntegerField(verbose_name='earned')),
            ],
        ),
        migrations.CreateModel(
            name='InviteCode',
            fields=[
                ('account', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='invite_code', serialize=False, to='wallets.account')),
                ('code', models.CharField(unique=True, verbose_name='invite code')),
            ],
        ),
        migrations.CreateModel(
            name='Payable',
            fields=[
                ('inviter', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, primary_key=True, related_name='payable', serialize=False, to='wallets.account')),
                ('owed_micro', models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Accrual',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('amount_micro', models.BigIntegerField()),
                ('invitee', models.ForeignKey(db_constraint=False, db_index=False, on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='wallets.account', verbose_name='invitee')),
            ],
        ),
    ]
