from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerView

from backoffice.home.find import find
from common.api.formats import no_such_route
from zhangfang import error_pages

handler403, handler404, handler500 = error_pages.forbidden, error_pages.not_found, error_pages.server_error

urlpatterns = [
    path("", RedirectView.as_view(url="/console/")),
    path("", include("billing.api.balance_queries")),
    path("", include("sales.payments.urls")),
    path("", include("console.urls")),
    path("", include("zhangfang.metrics")),
    path("", include("zhangfang.demo_vendor")),
    path("admin/search/", admin.site.admin_view(find), name="find"),  # in place of the theme's search
    path("admin/second-factor/", include("backoffice.second_factor.pages")),
    path("admin/", admin.site.urls),
    path("i18n/", include("django.conf.urls.i18n")),
    path("api/docs", SpectacularSwaggerView.as_view(url_name="openapi")),
    path("api/openapi.json", SpectacularJSONAPIView.as_view(), name="openapi"),
    path("api/v1/", include("zhangfang.api_urls")),
    re_path("^api/", no_such_route),
]
