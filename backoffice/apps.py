from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import post_migrate


class BackofficeConfig(AppConfig):
    name = "backoffice"

    def ready(self) -> None:
        from backoffice.second_factor.gate import note_sign_in
        from backoffice.staff.groups import create_groups

        post_migrate.connect(create_groups, sender=self)
        user_logged_in.connect(note_sign_in)
