from django import forms
from django.http import HttpResponse
from django.utils.translation import gettext_lazy as _

from accounts import logins
from backoffice.base import ActionPage


class LinkForm(forms.Form):
    reset = forms.BooleanField(
        label=_("Reset console access first"),
        required=False,
        help_text=_("Ends the account's password, its sessions and its earlier links."),
    )


class SignInLink(ActionPage):
    slug, title, icon, submit = "link", _("Sign-in link"), "link", _("Make the link")
    intro = _("The link signs in to the console once, within a day. Whoever has it can spend this account's money.")
    permission, of_row, form_class = "accounts.add_signinlink", True, LinkForm

    def perform(self, form: LinkForm) -> HttpResponse:
        made = logins.create_link(self.row, self.actor, seconds=logins.MAX_LINK_SECONDS, **form.cleaned_data)
        return self.show_once(self.title, made.url)
