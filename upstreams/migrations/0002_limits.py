from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('upstreams', '0001_initial'),
        ('wallets', '0003_limits'),
    ]

    operations = [
        migrations.CreateModel(
            name='UnfinishedCall',
            fields=[
            ],
            options={
                'verbose_name': 'unfinished call',
                'verbose_name_plural': 'unfinished calls',
                'proxy': True,
                'default_permissions': (),
                'indexes': [],
                'constraints': [],
            },
            bases=('wallets.hold',),
        ),
    ]
