import math
from functools import partial
from typing import Any

from django.core.management.base import CommandParser
from django.db import transaction

from common import keyset
from finance.reconciliation.archives import Source
from finance.reconciliation.command import MOST_LISTED, ReconcileCommand
from finance.reconciliation.models import Finding, SupplierBill, Verdict
from finance.reconciliation.suppliers import restating, results, services
from finance.reconciliation.suppliers.terms import CURRENCIES, MAPPABLE, BillTerms, pairs
from imports import command
from imports.management.commands.import_new_api import quota
from imports.new_api.old_site import QUOTA_PER_UNIT
from ledger.templatetags.money import yuan

_PLAIN_TERMS = ("channel", "is_own", "first", "last", "zone", "currency", "rate", "quota_per_unit", "encoding")


class Command(ReconcileCommand):
    help = "Compare a supplier's export with a channel's cost, or restate calls from the log of your own new-api."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        add = parser.add_argument
        add_repeated = partial(add, action="append", default=[])
        add("--channel", required=True, help="the channel whose calls the file is about")
        add("--zone", default="", help="the time zone of the supplier's days (the format's, or the site's)")
        add("--currency", type=str.upper, choices=CURRENCIES, default="", help="of a table that does not say")
        add("--rate", type=command.rate, help="the yuan in one of the file's dollars (the site's rate for each day)")
        add("--quota-per-unit", type=quota, default=QUOTA_PER_UNIT, help="new-api's QuotaPerUnit (%(default)s)")
        add_repeated("--column", metavar="NAME=HEADING", help=f"a table's own heading for {', '.join(MAPPABLE)}")
        add_repeated("--model", metavar="THEIRS=OURS", help="our name for one of the supplier's models")
        add("--own", dest="is_own", action="store_true", help="the file is the log of your own new-api")
        add_repeated("--supplier", metavar="ID=CHANNEL", help="with --own, our name for one of its channels")

    def reconcile(self, source: Source, options: dict[str, Any]) -> int:
        terms = BillTerms(
            columns=pairs(options["column"], "--column"),
            models=pairs(options["model"], "--model"),
            suppliers=pairs(options["supplier"], "--supplier"),
            **{name: options[name] for name in _PLAIN_TERMS},
        )
        if options["dry_run"]:
            with transaction.atomic():
                bill = self._compare(source, terms, options)
                transaction.set_rollback(True)
        else:
            bill = self._compare(source, terms, options)
        planned = results.tally_of(bill, Verdict.TO_RESTATE)
        if planned.findings and self.is_agreed(f"Restate {planned.findings:,} calls?", options):
            restating.order(bill, self.actor, math.inf)
            self.say(f"Calls that stand restated: {results.tally_of(bill, Verdict.RESTATED).findings:,}.")
        return results.tally_of(bill, Verdict.UNREAD).findings

    def _compare(self, source: Source, terms: BillTerms, options: dict[str, Any]) -> SupplierBill:
        bill = services.reconcile(source, terms, self.actor)
        self.say(f"{bill.format} for the channel {bill.channel}, {bill.first} to {bill.last} in {bill.zone}")
        if not bill.is_own:
            theirs, ours = results.totals_of(bill)
            self.say(f"They billed {yuan(theirs)}, our cost is {yuan(ours)}, the difference is {yuan(theirs - ours)}")
        for note in results.notes_on(bill):
            self.say(note)
        for verdict in results.verdicts_of(bill):
            self._report(bill, verdict)
        if options["csv"]:
            self.write_csv(options["csv"], results.CSV_HEADER, results.csv_rows(bill))
        return bill

    def _report(self, bill: SupplierBill, verdict: Verdict) -> None:
        tally, findings = results.tally_of(bill, verdict), results.findings_of(bill, verdict)
        heading = f"{verdict.label}: {tally.findings:,}"
        if verdict == Verdict.UNREAD:
            self.show(heading, (f"{results.place_of(row)}: {row.remark}" for row in keyset.stream(findings)))
        elif verdict in (Verdict.TO_RESTATE, Verdict.RESTATED):
            self.show(heading, map(_by_channel, results.tallies_of(bill, verdict)))
        else:
            heading += "" if bill.is_own else f", {yuan(tally.difference_micro)}"
            self.show(heading, map(_described, findings[:MOST_LISTED]), tally.findings - MOST_LISTED)


def _by_channel(tally: results.Tally) -> str:
    return (
        f"{tally.channel}: {tally.findings:,} calls, cost from {yuan(tally.ours_micro)} to {yuan(tally.theirs_micro)}"
    )


def _described(found: Finding) -> str:
    names = [str(found.day), found.model, found.upstream_id, found.request_id and f"(call {found.request_id})"]
    amounts = f"theirs {yuan(found.theirs_micro)}, ours {yuan(found.ours_micro)}"
    return f"{' '.join(filter(None, names))}: {amounts}. {found.remark}".strip()
