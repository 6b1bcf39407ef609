import django.contrib.postgres.fields
import pgtrigger.compiler
import pgtrigger.migrations
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('pricing', '0003_plan_max_live_holds'),
    ]

    operations = [
        migrations.AddField(
            model_name='plan',
            name='allowance_groups',
            field=django.contrib.postgres.fields.ArrayField(base_field=models.CharField(), blank=True, null=True, size=None, verbose_name='model groups of the allowance'),
        ),
        migrations.AddField(
            model_name='plan',
            name='allowance_micro',
            field=models.BigIntegerField(blank=True, null=True, verbose_name='allowance'),
        ),
        migrations.AddField(
            model_name='plan',
            name='allowance_seconds',
            field=models.PositiveIntegerField(blank=True, null=True, verbose_name='seconds until the allowance refills'),
        ),
        pgtrigger.migrations.AddTrigger(
            model_name='membership',
            trigger=pgtrigger.compiler.Trigger(name='allowance_ends_with_it', sql=pgtrigger.compiler.UpsertTriggerSql(func="\n                    UPDATE ledger_credit SET expires_at = least(refills_at, NEW.ends_at)\n                    WHERE kind = 'allowance' AND membership_id = NEW.id AND expires_at > statement_timestamp();\n                    RETURN NULL;\n                ", hash='aa4ca2885afe10f964d06c29c8bbd7e58f3ddb4b', operation='UPDATE OF "ends_at"', pgid='pgtrigger_allowance_ends_with_it_940cc', table='pricing_membership', when='AFTER')),
        ),
        migrations.AddConstraint(
            model_name='plan',
            constraint=models.CheckConstraint(condition=models.Q(('allowance_micro', None), models.Q(('allowance_micro__gt', 0), ('allowance_seconds__gt', 0), ('allowance_seconds__isnull', False)), _connector='OR'), name='allowance_has_a_span'),
        ),
    ]
