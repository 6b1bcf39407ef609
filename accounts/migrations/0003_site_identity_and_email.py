import django.core.validators
import django.db.models.functions.text
from django.db import migrations, models

# Until now a customer's word for an address was never checked, so such an address must not reset a password.
DOUBT_TYPED_ADDRESSES = """
    UPDATE console_login login SET unconfirmed_email = account.email FROM wallets_account account
    WHERE account.id = login.account_id AND account.email <> '' AND (
        SELECT starts_with(actor, 'customer:') FROM ledger_event event
        WHERE event.account = account.id AND type IN ('account.created', 'account.changed') AND detail ? 'email'
        ORDER BY event.id DESC LIMIT 1
    )
"""


class Migration(migrations.Migration):

    dependencies = [
        ('accounts', '0002_name_triggers_by_app'),
        ('ledger', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Logo',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('content', models.BinaryField()),
                ('media_type', models.CharField()),
                ('version', models.CharField()),
            ],
            options={
                'default_permissions': (),
            },
        ),
        migrations.AddField(
            model_name='account',
            name='closed_at',
            field=models.DateTimeField(editable=False, null=True, verbose_name='closed at'),
        ),
        migrations.AddField(
            model_name='login',
            name='awaits_gift',
            field=models.BooleanField(db_default=False),
        ),
        migrations.AddField(
            model_name='login',
            name='unconfirmed_email',
            field=models.EmailField(blank=True, db_default='', max_length=254),
        ),
        migrations.AddField(
            model_name='site',
            name='contact',
            field=models.CharField(blank=True, max_length=200, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='contact'),
        ),
        migrations.AddField(
            model_name='site',
            name='name',
            field=models.CharField(blank=True, max_length=60, validators=[django.core.validators.RegexValidator('^[^\\x00-\\x1f\\x7f-\\x9f]+$(?!\\n)', 'Control characters are not allowed.')], verbose_name='site name'),
        ),
        migrations.AddField(
            model_name='site',
            name='notice',
            field=models.TextField(blank=True, max_length=1000, verbose_name='notice'),
        ),
        migrations.AddField(
            model_name='site',
            name='signup_gift_days',
            field=models.PositiveSmallIntegerField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(3650)], verbose_name='days that the gift lasts'),
        ),
        migrations.AddField(
            model_name='site',
            name='signup_gift_micro',
            field=models.BigIntegerField(default=0, verbose_name='sign-up gift'),
        ),
        migrations.AddField(
            model_name='site',
            name='terms_url',
            field=models.CharField(blank=True, max_length=1000, validators=[django.core.validators.URLValidator(['http', 'https'])], verbose_name='link to the terms'),
        ),
        migrations.AddIndex(
            model_name='account',
            index=models.Index(django.db.models.functions.text.Upper('email'), name='account_by_email'),
        ),
        migrations.AddConstraint(
            model_name='account',
            constraint=models.CheckConstraint(condition=models.Q(('closed_at', None), models.Q(('email', ''), ('name', ''), ('suspended', True)), _connector='OR'), name='closed_is_suspended_and_nameless'),
        ),
        migrations.AddConstraint(
            model_name='site',
            constraint=models.CheckConstraint(condition=models.Q(('signup_gift_micro__gte', 0)), name='gift_not_negative'),
        ),
        migrations.RunSQL([DOUBT_TYPED_ADDRESSES], migrations.RunSQL.noop),
    ]
