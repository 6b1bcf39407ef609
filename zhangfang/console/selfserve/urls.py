from django.urls import path

from zhangfang.console.selfserve import notices, redeem, vip

urlpatterns = [
    path("redeem", redeem.redeem, name="redeem"),
    path("vip", vip.vip, name="vip"),
    path("notices", notices.notices, name="notices"),
]
