"""The title (发票抬头) and tax number that a customer keeps."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Account, Owner
from accounts.owners import find_account, require_open
from common.errors import Invalid
from common.forms import half_width
from finance.invoices.models import COMPANY_FIELDS, TITLE_FIELDS, Buyer, Title
from ledger import events
from ledger.books import Books

# The unified social credit code of GB 32100-2015. Each character stands for its place in this alphabet.
CODE_ALPHABET = "0123456789ABCDEFGHJKLMNPQRTUWXY"
CODE_LENGTH = 18


def title_of(owner: Owner) -> Title | None:
    return Title.objects.filter(wallet=owner.wallet_id).first()


@transaction.atomic
def save_title(owner: Owner, actor: str, **fields: str) -> Title:
    """Replace the whole title. Requests that were made under the old one keep it."""
    lock_open_wallet(owner)
    title = Title(wallet_id=owner.wallet_id, actor=actor, **fields)
    try:
        title.clean_fields(exclude=["wallet"])
    except ValidationError as refusal:
        field, messages = next(iter(refusal.message_dict.items()))
        raise Invalid(messages[0], field) from None
    if title.buyer == Buyer.COMPANY:
        title.tax_number = checked_tax_number(title.tax_number)
    elif given := [field for field in COMPANY_FIELDS if getattr(title, field)]:
        raise Invalid(_("A person's title has only a name and an email address."), given[0])
    before = title_of(owner)
    if before is None or copy_of(before) != copy_of(title):
        title.save()
        named: dict[str, Any] = {owner.kind: owner.pk}
        events.log("invoice.title_changed", actor, **named)  # without its words, which closing must erase
    return title


def copy_of(title: Title) -> dict[str, str]:
    return {field: getattr(title, field) for field in TITLE_FIELDS}


def lock_open_wallet(owner: Owner) -> None:
    """Closing an account takes the same lock, so nothing is stored after its details were erased."""
    Books([owner.wallet_id])
    if isinstance(owner, Account):
        require_open(find_account(owner.pk))


def checked_tax_number(typed: str) -> str:
    """The code in capitals, without the spaces and dashes that people copy with it."""
    code = "".join(half_width(typed).upper().replace("-", " ").split())
    if len(code) != CODE_LENGTH:
        raise Invalid(_("Give the 18 characters of the unified social credit code."), "tax_number")
    if not set(code) <= set(CODE_ALPHABET):
        raise Invalid(_("A tax number has only digits and letters, and never I, O, S, V or Z."), "tax_number")
    base = len(CODE_ALPHABET)
    *digits, check = map(CODE_ALPHABET.index, code)
    if (sum(digit * 3**place for place, digit in enumerate(digits)) + check) % base:
        raise Invalid(
            _("This tax number has a typing mistake: its last character does not fit the others."), "tax_number"
        )
    return code
