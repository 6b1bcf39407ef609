import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models

# A hold on a team's money stays that team's, as it did. All else is as things stand now.
PAYERS_OF_HOLDS = """
    UPDATE wallets_hold hold SET (payer, team_wallet_id) = (
        SELECT jsonb_build_object(
            'wallet_id', account.wallet_id, 'team_id', team.id, 'team_wallet_id', team.wallet_id,
            'pay_from', account.pay_from, 'team_cap_period', account.team_cap_period,
            'team_cap_micro', CASE WHEN team.id = account.team_id THEN account.team_cap_micro END,
            'inviter', CASE WHEN inviter.team_id = team.id THEN 'teammate' WHEN inviter.id IS NOT NULL THEN 'outsider' END
        ), team.wallet_id
        FROM wallets_account account LEFT JOIN wallets_account inviter ON inviter.id = account.inviter_id
        LEFT JOIN wallets_team team
            ON CASE WHEN hold.team_micro > 0 THEN team.wallet_id = hold.team_wallet_id ELSE team.id = account.team_id END
        WHERE account.wallet_id = hold.wallet_id
    )
"""


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0002_name_triggers_by_app'),
        ('wallets', '0001_initial'),
    ]

    operations = [
        migrations.AddField("hold", "payer", models.JSONField(default=dict), preserve_default=False),
        migrations.RunSQL(PAYERS_OF_HOLDS),
        migrations.CreateModel(
            name='ReturnedTopUp',
            fields=[
                ('payout_id', models.BigIntegerField(primary_key=True, serialize=False)),
                ('top_up_id', models.BigIntegerField(db_index=True)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='hold',
            name='credits',
            field=models.JSONField(null=True),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='returnedtopup',
            trigger=pgtrigger.compiler.Trigger(name='immutable', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='a73b3951ec9d522d42adbcbe8f54f3c9ecc2a6a0', level='STATEMENT', operation='UPDATE OR DELETE OR TRUNCATE', pgid='pgtrigger_immutable_76b8d', table='wallets_returnedtopup', when='BEFORE')),
        ),
    ]
