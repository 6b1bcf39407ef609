from django.urls import URLPattern, URLResolver, include, path, re_path

from console.guard import no_such_page
from console.views import (
    calls,
    catalogue,
    invitations,
    keys,
    notices,
    overview,
    redeem,
    settings,
    signin,
    statement,
    team,
    topup,
    vip,
)

pages: list[URLPattern | URLResolver] = [
    path("", overview.overview, name="overview"),
    path("usage.csv", overview.usage_csv, name="usage_csv"),
    path("sign-in", signin.sign_in, name="sign_in"),
    path("sign-in/<str:secret>", signin.link, name="link"),
    path("sign-up", signin.sign_up, name="sign_up"),
    path("sign-out", signin.sign_out, name="sign_out"),
    path("calls", calls.calls, name="calls"),
    path("calls/bill", calls.call, name="call"),
    path("statement", statement.statement, name="statement"),
    path("statement/team", statement.statement, {"of_team": True}, name="team_statement"),
    path("models", catalogue.models, name="models"),
    path("models/<path:name>", catalogue.model, name="model"),
    path("keys", keys.keys, name="keys"),
    path("keys/<int:pk>", keys.key, name="key"),
    path("keys/<int:pk>/revoke", keys.revoke, name="revoke_key"),
    path("team", team.team, name="team"),
    path("team/member", team.member, name="member"),
    path("team/leave", team.leave, name="leave_team"),
    path("team/invitations/<int:pk>/accept", team.accept, name="accept_invitation"),
    path("team/invitations/<int:pk>/end", team.end_invitation, name="end_invitation"),
    path("invitations", invitations.invitations, name="invitations"),
    path("settings", settings.settings, name="settings"),
    path("settings/pay-from", settings.pay_from, name="pay_from"),
    path("topup", topup.top_up, name="topup"),
    path("topup/<slug:number>", topup.order, name="order"),
    path("redeem", redeem.redeem, name="redeem"),
    path("vip", vip.vip, name="vip"),
    path("notices", notices.notices, name="notices"),
    re_path("", no_such_page),
]

urlpatterns = [path("console/", include((pages, "console")))]
