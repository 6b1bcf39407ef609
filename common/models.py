"""Field and trigger definitions that several apps use."""

from decimal import Decimal
from typing import Any

import pgtrigger
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from common.limits import ID_PATTERN, MAX_ID_LENGTH

MAX_FACTOR = 10_000
MAX_LIVE_HOLDS = 1_000_000
FACTOR_DECIMALS = 8
# An advisory lock. Every change to prices writes the one revision row, so queueing first rules out deadlock.
PRICE_CHANGES = "change prices"

no_control_characters = RegexValidator(ID_PATTERN, _("Control characters are not allowed."))


class IdField(models.CharField):
    """A name that the caller chose. It is compared byte by byte, whatever the database's locale."""

    default_validators = [no_control_characters]

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(max_length=MAX_ID_LENGTH, db_collation="C")
        super().__init__(*args, **options)

    def db_type(self, connection: Any) -> str:
        # Spelt "varchar", Django would double each index with one for LIKE, which this collation does not need.
        return f"character varying({MAX_ID_LENGTH})"


def factor_field(label: Any, *, most: int = MAX_FACTOR, **options: Any) -> "models.DecimalField[Any, Any]":
    bounds = [MinValueValidator(Decimal(0)), MaxValueValidator(Decimal(most))]
    return models.DecimalField(
        label, max_digits=5 + FACTOR_DECIMALS, decimal_places=FACTOR_DECIMALS, validators=bounds, **options
    )


def live_holds_field() -> "models.PositiveIntegerField[Any, Any]":
    bounds = [MinValueValidator(1), MaxValueValidator(MAX_LIVE_HOLDS)]
    return models.PositiveIntegerField(_("calls at once"), null=True, blank=True, validators=bounds)


def loose_reference(target: Any, label: Any, **options: Any) -> "models.ForeignKey[Any, Any]":
    """A foreign key that the database does not check, for rows that settlement writes.

    A checked one would share-lock its parent on every insert. The parents refuse deletion instead.
    """
    return models.ForeignKey(
        target, models.DO_NOTHING, "+", verbose_name=label, db_constraint=False, db_index=False, **options
    )


def never_deleted() -> pgtrigger.Trigger:
    return _refuse("never_deleted", pgtrigger.Delete | pgtrigger.Truncate)


def immutable() -> pgtrigger.Trigger:
    return _refuse("immutable", pgtrigger.Update | pgtrigger.Delete | pgtrigger.Truncate)


def changes_prices() -> pgtrigger.Trigger:
    """For a table that the price book reads. Every server drops its cached book when the revision changes."""
    return pgtrigger.Trigger(
        name="changes_revision",
        when=pgtrigger.After,
        operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
        level=pgtrigger.Statement,
        func="""
            INSERT INTO pricing_revision (id, value) VALUES (1, gen_random_uuid())
            ON CONFLICT (id) DO UPDATE SET value = excluded.value;
            RETURN NULL;
        """,
    )


def _refuse(name: str, operations: pgtrigger.Operation) -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name=name,
        when=pgtrigger.Before,
        operation=operations,
        level=pgtrigger.Statement,
        func="RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' refuses ' || TG_OP, ERRCODE = 'restrict_violation';",
    )
