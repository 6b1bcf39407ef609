from django.apps import AppConfig
from django.db.backends.signals import connection_created

from zhangfang.database import apply_session_settings


class ZhangfangConfig(AppConfig):
    name = "zhangfang"

    def ready(self) -> None:
        connection_created.connect(apply_session_settings)
