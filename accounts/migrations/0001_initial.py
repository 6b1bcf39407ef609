from django.db import migrations

from common.migrating import MoveModels


class Migration(migrations.Migration):
    dependencies = [
        ("contenttypes", "0002_remove_content_type_name"),
        ("billing", "0001_initial"),
        ("console", "0001_initial"),
        ("imports", "0001_initial"),
        ("payments", "0001_initial"),
        ("pricing", "0001_initial"),
        ("purchases", "0001_initial"),
        ("rebates", "0001_initial"),
        ("redemption", "0001_initial"),
        ("wallets", "0001_initial"),
    ]

    operations = [
        MoveModels(
            "wallets.account",
            "wallets.team",
            "wallets.token",
            "wallets.apikey",
            "console.login",
            "console.signinlink",
            "console.teaminvitation",
            "pricing.site",
        )
    ]
