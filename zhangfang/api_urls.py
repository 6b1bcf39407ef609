"""Every route under /api/v1 that Django serves. gateway.routes has the gateway's."""

from django.urls import path

from accounts.api import keys, links
from billing.api import calls, corrections, me, owners, parked, reports
from customers import api as customers
from finance.books import api as books
from finance.invoices import api as invoices
from ledger import api as ledger
from notices.api import alerts, webhooks
from pricing import site_api
from pricing.api import calendar, catalogue, deals, models, plans
from rebates import api as rebates
from sales.purchases import api as purchases
from sales.redemption import api as redemption
from upstreams import api as upstreams
from wallets.api import cash, credits

# An id may contain slashes, so a route that goes on after one comes before the route that ends with it.
urlpatterns = [
    path("accounts", owners.Accounts.as_view()),
    path("accounts/<path:account>/keys", keys.AccountKeys.as_view()),
    path("accounts/<path:pk>/close", customers.AccountClosing.as_view()),
    path("accounts/<path:pk>", owners.OneAccount.as_view()),
    path("teams", owners.Teams.as_view()),
    path("teams/<path:pk>", owners.OneTeam.as_view()),
    path("keys/<int:pk>", keys.OneKey.as_view()),
    path("keys/<int:pk>/revoke", keys.KeyRevocation.as_view()),
    path("topups", cash.TopUps.as_view()),
    path("adjustments", cash.Adjustments.as_view()),
    path("repayments", cash.Repayments.as_view()),
    path("payouts", cash.Payouts.as_view()),
    path("credits", credits.Credits.as_view()),
    path("credits/<int:pk>/void", credits.CreditVoiding.as_view()),
    path("corrections", corrections.Corrections.as_view()),
    path("corrections/<int:pk>", corrections.OneCorrection.as_view()),
    path("models", models.Models.as_view()),
    path("models/<path:name>", models.OneModel.as_view()),
    path("price-versions", models.PriceVersions.as_view()),
    path("plans", plans.Plans.as_view()),
    path("plans/<path:name>", plans.OnePlan.as_view()),
    path("memberships", plans.Memberships.as_view()),
    path("memberships/<int:pk>", plans.OneMembership.as_view()),
    path("site", site_api.SiteSettings.as_view()),
    path("exchange-rates", calendar.ExchangeRates.as_view()),
    path("exchange-rates/<str:day>", calendar.OneExchangeRate.as_view()),
    path("holidays", calendar.Holidays.as_view()),
    path("holidays/<str:day>", calendar.OneHoliday.as_view()),
    path("deals", deals.Deals.as_view()),
    path("deals/<int:pk>", deals.OneDeal.as_view()),
    path("lines", deals.Lines.as_view()),
    path("lines/<path:name>", deals.OneLine.as_view()),
    path("catalogue", catalogue.Catalogue.as_view()),
    path("calls", calls.Calls.as_view()),
    path("calls.csv", calls.CallsCsv.as_view()),
    path("calls/<path:request_id>/refund", calls.CallRefund.as_view()),
    path("calls/<path:request_id>", calls.OneCall.as_view()),
    path("trace/<path:trace_id>/billing", calls.TraceBilling.as_view()),
    path("parked-calls", parked.ParkedCalls.as_view()),
    path("parked-calls/settle", parked.ParkedSettlement.as_view()),
    path("parked-calls/write-off", parked.ParkedWriteOff.as_view()),
    path("events", ledger.Events.as_view()),
    path("events.csv", reports.EventsCsv.as_view()),
    path("events/totals", ledger.EventTotals.as_view()),
    path("events/review", ledger.EventReview.as_view()),
    path("usage/daily", reports.DailyUsage.as_view()),
    path("usage/daily.csv", reports.DailyUsageCsv.as_view()),
    path("statement", reports.WalletStatement.as_view()),
    path("statement.csv", reports.WalletStatementCsv.as_view()),
    path("books", books.PeriodBooks.as_view()),
    path("bill", invoices.MonthlyBill.as_view()),
    path("bill.csv", invoices.MonthlyBillCsv.as_view()),
    path("invoice-title", invoices.InvoiceTitle.as_view()),
    path("invoiceable", invoices.Invoiceable.as_view()),
    path("invoice-requests", invoices.InvoiceRequests.as_view()),
    path("invoice-requests.csv", invoices.InvoiceRequestsCsv.as_view()),
    path("invoice-requests/<int:pk>", invoices.OneInvoiceRequest.as_view()),
    path("invoice-requests/issue", invoices.InvoiceIssuing.as_view()),
    path("invoice-requests/refuse", invoices.InvoiceRefusal.as_view()),
    path("invoice-requests/void", invoices.InvoiceVoiding.as_view()),
    path("rebates", rebates.Rebates.as_view()),
    path("invitation", rebates.Invitation.as_view()),
    path("invitation/accept", rebates.Acceptance.as_view()),
    path("sign-in-links", links.SignInLinks.as_view()),
    path("me", me.Me.as_view()),
    path("me/redeem", redemption.Redemption.as_view()),
    path("me/plans", purchases.PlanOffers.as_view()),
    path("me/purchases", purchases.NewPurchase.as_view()),
    path("me/renewal", purchases.OwnRenewal.as_view()),
    path("purchases", purchases.Purchases.as_view()),
    path("purchases/<int:pk>/undo", purchases.PurchaseUndoing.as_view()),
    path("redemption-codes", redemption.NewCodes.as_view()),
    path("redemption-batches", redemption.CodeBatches.as_view()),
    path("redemption-batches/<int:pk>/withdraw", redemption.CodeBatchWithdrawal.as_view()),
    path("balance-alerts", alerts.BalanceAlerts.as_view()),
    path("channels", upstreams.Channels.as_view()),
    path("channels/<int:pk>", upstreams.OneChannel.as_view()),
    path("webhooks", webhooks.Webhooks.as_view()),
    path("webhooks/<int:pk>", webhooks.OneWebhook.as_view()),
    path("webhooks/<int:pk>/secret", webhooks.WebhookSecret.as_view()),
    path("webhooks/<int:pk>/test", webhooks.WebhookTest.as_view()),
    path("webhook-deliveries", webhooks.WebhookDeliveries.as_view()),
    path("webhook-deliveries/<int:pk>/resend", webhooks.WebhookRedelivery.as_view()),
]
