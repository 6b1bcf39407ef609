from typing import Any

from finance.reconciliation.archives import Source
from finance.reconciliation.command import MOST_LISTED, ReconcileCommand
from finance.reconciliation.models import Verdict
from finance.reconciliation.payments import services
from finance.reconciliation.payments.bills import Bill, read_bill
from finance.reconciliation.payments.comparing import VERDICTS, Line, compare
from ledger.templatetags.money import yuan
from sales.payments.models import Via


class Command(ReconcileCommand):
    help = "Compare a bill of Alipay's, WeChat Pay's or EPay's with our orders, and credit the payments that we missed."

    def reconcile(self, source: Source, options: dict[str, Any]) -> int:
        bill = read_bill(source, first=options["first"], last=options["last"], encoding=options["encoding"])
        lines = compare(bill)
        self._report(bill, lines)
        if options["csv"]:
            self.write_csv(options["csv"], services.CSV_HEADER, services.csv_rows(bill, lines))
        kept = None if options["dry_run"] else services.keep(source.name, bill, self.actor)
        if to_act_on := [line for line in lines if line.to_act_on]:
            missed = [line.theirs_micro or 0 for line in to_act_on if line.is_missed]
            self.say(
                f"To credit: {len(missed)}, {yuan(sum(missed))}. To raise for review: {len(to_act_on) - len(missed)}."
            )
            if self.is_agreed("Make these changes?", options) and kept:
                credited, micro, held = services.act_on(kept, to_act_on, self.actor)
                self.say(f"Credited: {credited}, {yuan(micro)}. Raised for review: {held}.")
        return len(bill.unread)

    def _report(self, bill: Bill, lines: list[Line]) -> None:
        self.say(f"{Via(bill.provider).label}, {bill.first} to {bill.last}")
        self.say(f"Paid {yuan(bill.paid_micro)}, refunded {yuan(bill.refunded_micro)}, fees {yuan(bill.fees_micro)}")
        for verdict in VERDICTS:
            found = [line for line in lines if line.verdict == verdict]
            listed = [] if verdict == Verdict.MATCHES else found
            # Whatever would be changed is shown, however much that is.
            shown = [line for place, line in enumerate(listed) if place < MOST_LISTED or line.to_act_on]
            self.show(f"{verdict.label}: {len(found):,}", map(_described, shown), len(listed) - len(shown))
        for heading, remarks in ("Please check", bill.notes), (Verdict.UNREAD.label, bill.unread):
            if remarks:
                self.show(f"{heading}: {len(remarks):,}", (": ".join(remark) for remark in remarks))


def _described(line: Line) -> str:
    amounts = f"theirs {yuan(line.theirs_micro)}, ours {yuan(line.ours_micro)}"
    what = f"{line.day} {line.kind} of order {line.order_number}, trade {line.trade_number}"
    return f"{what}: {amounts}. {line.remark}".strip()
