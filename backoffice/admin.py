"""Django imports this module at start. Each of these registers its models' pages."""

# ruff: noqa: F401
from backoffice import price_files, site
from backoffice.calls import corrections, log, parked, reports
from backoffice.customers import accounts, keys, rebates, teams
from backoffice.finance import books
from backoffice.invoices import requests
from backoffice.log import events
from backoffice.meter import channels, unfinished
from backoffice.money import credits, debts, top_up_files, transfers
from backoffice.notices import alerts, webhooks
from backoffice.prices import deals, holidays, lines, models, rates
from backoffice.reconciliation import payment_bills, supplier_bills
from backoffice.sales import codes, payments, plans, purchases
from backoffice.staff import people, tokens
