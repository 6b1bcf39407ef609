from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, Owner
from billing.balances import Standing
from console.forms import Form, YuanField
from console.guard import actor, customer_page
from notices import alerts
from notices.models import Alert


class AlertForm(Form):
    threshold = YuanField(
        label=_("Email me below (yuan)"), required=False, help_text=_("Leave it blank to turn the alert off.")
    )
    language = forms.ChoiceField(label=_("Language of the email"), choices=settings.LANGUAGES)


@customer_page
def notices(request: HttpRequest, account: Account) -> HttpResponse:
    if not settings.EMAIL_IS_SET_UP:
        raise Http404
    owners: list[Owner] = [account, *account.owned_teams.select_related("wallet", "owner")]
    cards = []
    for owner in owners:
        alert = Alert.objects.filter(pk=owner.wallet_id).first()
        initial = {
            "threshold": alert and alert.threshold_micro,
            "language": alert.language if alert else get_language(),
        }
        is_sent = request.POST.get("wallet") == owner.kind
        form = AlertForm(request.POST if is_sent else None, initial=initial, prefix=owner.kind)
        if form.is_valid():
            with form.showing_refusals():
                threshold = form.cleaned_data["threshold"]
                if threshold is not None:
                    alerts.check_can_email(owner)
                alerts.set_alert(owner, threshold, actor(account), form.cleaned_data["language"])
                messages.success(request, _("The alert is off.") if threshold is None else _("The alert is set."))
                return redirect("console:notices")
        cards.append((owner, owner.wallet.balance_micro + Standing(owner).credit_micro(), alert, form))
    return render(request, "console/notices.html", {"cards": cards})
