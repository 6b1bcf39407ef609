from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='JournalAccount',
            fields=[
                ('role', models.CharField(primary_key=True, serialize=False)),
                ('name', models.CharField(blank=True, max_length=200)),
            ],
            options={
                'verbose_name': 'journal account',
                'verbose_name_plural': 'the books',
                'permissions': [('view_journalaccount', 'Can view the books'), ('change_journalaccount', "Can name the journal's accounts")],
                'default_permissions': (),
            },
        ),
    ]
