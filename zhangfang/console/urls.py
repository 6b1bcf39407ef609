from django.urls import URLPattern, URLResolver, include, path

from zhangfang.console.views import signin

pages: list[URLPattern | URLResolver] = [
    path("", signin.overview, name="overview"),
    path("sign-in", signin.sign_in, name="sign_in"),
    path("sign-in/<str:secret>", signin.link, name="link"),
    path("sign-out", signin.sign_out, name="sign_out"),
    path("", include("zhangfang.console.topup.urls")),
    path("", include("zhangfang.console.selfserve.urls")),
]

urlpatterns = [path("console/", include((pages, "console")))]
