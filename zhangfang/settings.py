"""Read from the environment alone. zhangfang.cli fills in what is unset; docs/operations.md lists the variables."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from backoffice.config import UNFOLD  # noqa: F401
from notices.mail_server import email_settings
from zhangfang.runtime.data_dir import DataDir

env = environ.Env()

SECRET_KEY = env.str("ZHANGFANG_SECRET_KEY")
DEBUG = False

PUBLIC_URL = env.str("ZHANGFANG_PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public.hostname, *env.list("ZHANGFANG_ALLOWED_HOSTS", default=[])]
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]
if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^api/v1/", r"^metrics$"]  # programs on the private network may bypass the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # Whether sibling hosts and browsers' preload lists demand TLS is for the domain's owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# Where the meter's settles wait while the database is away.
SPOOL_DIR = DataDir.from_environment().root / "spool"

INSTALLED_APPS = [
    "backoffice",  # first, so that its templates override the theme's
    "unfold",
    "unfold.contrib.filters",
    "unfold.contrib.forms",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_otp",
    "django_otp.plugins.otp_totp",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "ledger",
    "accounts",
    "accounts.throttle",
    "wallets",
    "pricing",
    "rebates",
    "billing",
    "billing.checkpoints",
    "sales.payments",
    "sales.purchases",
    "sales.redemption",
    "notices",
    "imports",
    "upstreams",
    "finance.books",
    "finance.reconciliation",
    "finance.invoices",
    "gateway",
    "console",
    "zhangfang",
    "pgtrigger",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "console.once.ActOnce",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "backoffice.second_factor.gate.Gate",
]
ROOT_URLCONF = "zhangfang.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True


def _database(variable: str, of_several: str) -> dict[str, Any]:
    """zhangfang/database.py has what each connection then sets for itself."""
    database = env.db_url(variable)
    options: dict[str, Any] = {
        "connect_timeout": 3,
        # A machine that has gone silent is given up after 10 s, also while its answer is awaited.
        "tcp_user_timeout": 10_000,
        "keepalives_idle": 5,
        "keepalives_interval": 1,
        "prepare_threshold": 0,  # lets common.db prepare its statements; the ORM's never are
    }
    if "," in database["HOST"]:
        options["target_session_attrs"] = of_several
    return database | {"OPTIONS": options | database.get("OPTIONS", {})}


# Each thread keeps its connection. Threads are few and fixed, so this is a pool that never makes a caller wait.
DATABASES = {"default": _database("DATABASE_URL", "primary") | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
if env.str("ZHANGFANG_REPLICA_URL", ""):
    DATABASES["replica"] = _database("ZHANGFANG_REPLICA_URL", "standby")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = env.str("REDIS_URL")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True

TIME_ZONE = CELERY_TIMEZONE = env.str("ZHANGFANG_TIME_ZONE", "Asia/Shanghai")
LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [Path(__file__).parent / "locale"]

# With no EMAIL_URL nothing is sent.
EMAIL_IS_SET_UP = bool(env.str("EMAIL_URL", ""))
vars().update(email_settings(env.str("EMAIL_URL", "") or "dummymail://"))
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("EMAIL_FROM", f"noreply@{_public.hostname}")

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
    "django.contrib.auth.hashers.Argon2PasswordHasher",
    "accounts.hashers.MovedPasswordHasher",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_REDIRECT_URL = "admin:index"
CSRF_FAILURE_VIEW = "zhangfang.error_pages.expired_form"
PASSWORD_RESET_TIMEOUT = 3 * 3600  # also of a link that confirms an email address
AXES_FAILURE_LIMIT = "backoffice.staff.logins.failure_limit"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_CLIENT_IP_CALLABLE = "backoffice.staff.logins.login_address"
AXES_LOCKOUT_TEMPLATE = "backoffice/locked_out.html"
AXES_ENABLE_ADMIN = AXES_VERBOSE = False
OTP_TOTP_ISSUER = _public.hostname  # what an authenticator app lists a login under
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # the price editor, with every list of rules full

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.authentication.Bearer"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["common.api.formats.Parser"],
    "DEFAULT_RENDERER_CLASSES": ["common.api.formats.Renderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "common.api.formats.AlwaysJson",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "common.api.schema.AutoSchema",
    "EXCEPTION_HANDLER": "common.api.formats.handle_exception",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Zhangfang",
    "DESCRIPTION": "Prepaid CNY wallets and a ledger for LLM gateways.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SCHEMA_COERCE_PATH_PK_SUFFIX": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "POSTPROCESSING_HOOKS": ["gateway.schema.add_gateway_routes"],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    # A 4xx is the caller's to read, not the operator's.
    "loggers": {"django": {"handlers": [], "level": "WARNING"}, "django.request": {"level": "ERROR"}},
}
