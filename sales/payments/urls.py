from django.urls import path

from sales.payments.callbacks import callback

urlpatterns = [path("payments/<slug:name>/callback", callback, name="payment-callback")]
