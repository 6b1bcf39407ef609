from django.urls import path

from zhangfang.console.topup import views

urlpatterns = [
    path("topup", views.top_up, name="topup"),
    path("topup/<slug:number>", views.order, name="order"),
]
