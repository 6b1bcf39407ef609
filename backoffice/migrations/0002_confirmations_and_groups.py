import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

_READ_PRICES = """
    pricing.view_pricedmodel pricing.view_priceversion pricing.view_plan pricing.view_membership
    pricing.view_exchangerate accounts.view_site purchases.view_purchase accounts.view_account accounts.view_team
    billing.view_call billing.view_parkedcall billing.view_dailytotal ledger.view_event
"""
_READ_AND_REVIEW = f"""
    {_READ_PRICES} ledger.view_transfer ledger.change_event accounts.view_apikey billing.view_amendment
    rebates.view_earning payments.view_order redemption.view_batch redemption.view_code
    notices.view_alert notices.view_email notices.view_delivery
"""
GIVEN_SO_FAR = {
    "support": _READ_AND_REVIEW.split(),
    "finance": f"""
        {_READ_AND_REVIEW} ledger.add_transfer billing.add_amendment billing.change_parkedcall
        accounts.add_account accounts.change_account accounts.add_team accounts.change_team accounts.change_apikey
        payments.query_order redemption.add_batch redemption.change_batch notices.add_alert notices.change_alert
        imports.view_topupfile imports.add_topupfile
    """.split(),
    "pricing": f"""
        {_READ_PRICES} pricing.add_pricedmodel pricing.change_pricedmodel pricing.add_plan pricing.change_plan
        pricing.add_membership pricing.change_membership pricing.add_exchangerate accounts.change_site
    """.split(),
}


def recognise_groups(apps, schema_editor):
    """The ready-made groups were the first to be made and cannot be deleted, so a renamed one is known by its place."""
    groups = list(apps.get_model("auth", "Group").objects.order_by("pk"))
    by_name = {group.name: group for group in groups}
    for (role, given), in_its_place in zip(GIVEN_SO_FAR.items(), groups, strict=False):
        renamed = None if in_its_place.name in GIVEN_SO_FAR else in_its_place
        group = by_name.get(role, renamed)
        apps.get_model("backoffice", "ReadyMadeGroup").objects.create(role=role, group=group, given=given)


class Migration(migrations.Migration):

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
        ('backoffice', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ConfirmedForm',
            fields=[
                ('nonce', models.CharField(primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ('outcome', models.TextField(blank=True)),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.CreateModel(
            name='ReadyMadeGroup',
            fields=[
                ('role', models.CharField(primary_key=True, serialize=False)),
                ('given', models.JSONField(default=list)),
                ('group', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='auth.group')),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.RunPython(recognise_groups, migrations.RunPython.noop),
    ]
