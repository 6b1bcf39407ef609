import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        pgtrigger.migrations.RemoveTrigger(
            model_name='account',
            name='never_deleted',
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name='account',
            name='inviter_set_once',
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name='apikey',
            name='never_deleted',
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name='site',
            name='changes_revision',
        ),
        pgtrigger.migrations.RemoveTrigger(
            model_name='team',
            name='never_deleted',
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='account',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='d0781d89e4da7379633e7ec2ae83a36fe0853375', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_450a3', table='wallets_account', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='account',
            trigger=pgtrigger.compiler.Trigger(name='inviter_set_once', sql=pgtrigger.compiler.UpsertTriggerSql(condition='WHEN (OLD."inviter_id" IS NOT NULL AND OLD."inviter_id" IS DISTINCT FROM (NEW."inviter_id"))', func="RAISE EXCEPTION 'pgtrigger: Cannot update rows from % table', TG_TABLE_NAME;", hash='2ef0edbb9680bb7ab9e992bd5bd26fd15e0f18f2', operation='UPDATE', pgid='pgtrigger_inviter_set_once_857c8', table='wallets_account', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='apikey',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='81ddfa3ee25f229c912acc5756d0a2f865a5824c', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_28a74', table='wallets_apikey', when='BEFORE')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='site',
            trigger=pgtrigger.compiler.Trigger(name='changes_revision', sql=pgtrigger.compiler.UpsertTriggerSql(func='\n            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())\n            ON CONFLICT (id) DO UPDATE SET value = excluded.value;\n            RETURN NULL;\n        ', hash='452c84e418fc9102fca34b8c09a258d11727e98d', level='STATEMENT', operation='INSERT OR UPDATE OR DELETE', pgid='pgtrigger_changes_revision_81e06', table='pricing_site', when='AFTER')),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='team',
            trigger=pgtrigger.compiler.Trigger(name='never_deleted', sql=pgtrigger.compiler.UpsertTriggerSql(func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';", hash='f50b052d9c58fae0a40d4778e83d90e171134212', level='STATEMENT', operation='DELETE OR TRUNCATE', pgid='pgtrigger_never_deleted_a8c81', table='wallets_team', when='BEFORE')),
        ),
    ]
