"""The `users` table: accounts, opening balances, groups and inviters."""

from collections import Counter
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from accounts.hashers import moved_password
from accounts.models import Account, Login
from accounts.owners import update_account
from common.errors import Conflict, Invalid
from common.limits import MAX_ID_LENGTH, MAX_YUAN
from imports.files import File, identifier
from imports.models import MovedUser
from imports.new_api import exports
from imports.new_api.moving import NewAccount, open_accounts
from imports.new_api.old_site import OldSite
from imports.preview import Change, Preview, Remark
from imports.tables import Row, read_table
from ledger import events
from ledger.money import MICRO, format_yuan, plain
from pricing.models import Plan
from pricing.services import save_plan

DEFAULT_GROUP = "default"
DELETED, ADMIN_ROLE = 3, 10

_REQUIRED = {"id", "username", "quota", "status", "group"}
_COLUMNS = "id username quota status group password display_name role email inviter_id aff_quota deleted_at"


class User(NamedTuple):
    old_id: int
    account_id: str
    name: str
    email: str
    password: str
    group: str
    inviter: int
    is_staff: bool
    suspended: bool
    quota: int  # with unmoved rewards
    opening_micro: int


class Users:
    """Adds the users to a preview. `taken` has those who have an account, or will."""

    def __init__(self, preview: Preview, old_site: OldSite, ratios: dict[str, Decimal]) -> None:
        self.preview, self.old_site = preview, old_site
        self.ratios = {DEFAULT_GROUP: Decimal(1)} | ratios
        self.plans = {plan.name: plan for plan in Plan.objects.all()}
        self.moved = {m.old_id: m for m in MovedUser.objects.filter(prefix=old_site.prefix).select_related("account")}
        self.have_logins = set(Login.objects.values_list("pk", flat=True))
        self.taken: dict[int, User] = {}
        self.deleted: set[int] = set()

    def add(self, file: File, encoding: str) -> None:
        wanted = "id, username, quota, status and group, and from new-api both aff_quota and deleted_at"
        layout = exports.export_layout(_COLUMNS, _has_enough_columns, wanted)
        table = read_table(file.name, file.stream(), layout, encoding)
        ids_in_use = set(Account.objects.values_list("pk", flat=True))
        quota: Counter[str] = Counter()
        for row in table.all_rows(exports.MAX_ROWS):
            with self.preview.row(f"{file.name} row {row.number} ({row.fields['username'][:40]})"):
                exports.check_is_whole(table, row)
                rewards = exports.integer(row, "aff_quota", 0)
                owed = exports.integer(row, "quota") + rewards
                quota.update(all=owed, rewards=rewards)
                if exports.text(row, "deleted_at") or exports.integer(row, "status") == DELETED:
                    self.deleted.add(exports.integer(row, "id"))
                    quota.update(deleted=owed)
                    raise Invalid(
                        f"This user is deleted. The balance was {format_yuan(self.old_site.micro(owed))} yuan."
                    )
                user = self._read(row, owed)
                self._check(user, ids_in_use)
                self.taken[user.old_id] = user
                ids_in_use.add(user.account_id)

        new = [user for user in self.taken.values() if user.old_id not in self.moved]
        self._add_plans({user.group for user in new})
        accounts = {old_id: moved.account_id for old_id, moved in self.moved.items()}
        inviters = {old_id: moved.account.inviter_id for old_id, moved in self.moved.items()}
        for user in sorted(self.taken.values()):
            if user.old_id in self.moved:
                self._compare(user)
            else:
                inviters[user.old_id] = accounts.get(user.inviter)
                self._add_account(user, inviters[user.old_id])
                accounts[user.old_id] = user.account_id
        for user in self.taken.values():
            if user.inviter and not inviters[user.old_id]:
                self._add_late_inviter(user, accounts.get(user.inviter))
        self._add_totals(quota)

    def _read(self, row: Row, quota: int) -> User:
        email = exports.text(row, "email")
        try:
            validate_email(email)
        except ValidationError:
            if email:
                self.preview.note(row.fields["username"], f"{email[:80]!r} is no email address, and is left out.")
            email = ""
        is_staff = exports.integer(row, "role", 1) >= ADMIN_ROLE
        return User(
            old_id=exports.integer(row, "id"),
            account_id=identifier(self.old_site.prefix + identifier(row.fields["username"], "A username"), "An id"),
            name="".join(filter(str.isprintable, exports.text(row, "display_name")))[:MAX_ID_LENGTH],
            email=email if len(email) < 255 else "",
            # The root user of these programs starts with a password that everyone knows.
            password="" if is_staff else moved_password(exports.text(row, "password")),
            group=identifier(exports.text(row, "group") or DEFAULT_GROUP, "A group"),
            inviter=exports.integer(row, "inviter_id", 0),
            is_staff=is_staff,
            suspended=exports.integer(row, "status") != exports.ENABLED,
            quota=quota,
            opening_micro=max(self.old_site.micro(quota), 0),
        )

    def _check(self, user: User, ids_in_use: set[str]) -> None:
        if user.old_id in self.taken:
            raise Conflict(f"An earlier row also has the id {user.old_id}.")
        if moved := self.moved.get(user.old_id):
            if moved.account.closed_at:
                raise Conflict("This user's account was closed here, so it gets no password or key.")
            if moved.account_id != user.account_id:
                raise Conflict(
                    f"User {user.old_id} was imported as {moved.account_id!r}. For another site, give --prefix."
                )
        elif user.account_id in ids_in_use:
            raise Conflict(f"Someone else has the account {user.account_id!r}. Change the username, or give --prefix.")
        elif user.opening_micro > MAX_YUAN * MICRO:
            raise Invalid(f"The balance, {format_yuan(user.opening_micro)} yuan, is above {MAX_YUAN:,}.")
        elif user.group not in self.ratios and user.group not in self.plans:
            raise Invalid(f"The ratio of the group is not known. Give --group-ratio {user.group}=RATIO.")

    def _add_plans(self, groups: set[str]) -> None:
        for group in sorted(filter(self.needs_plan, groups)):
            ratio, plan = self.ratios.get(group), self.plans.get(group)
            if plan is None:
                description = f"new VIP plan, multiplier {plain(self.ratios[group])}"
                self.preview.change(
                    f"Group {group}", description, partial(_create_plan, group, self.ratios[group]), sets_prices=True
                )
            elif ratio is not None and plan.multiplier != ratio:
                text = f"The plan of this name keeps its own multiplier. The group's ratio was {plain(ratio)}."
                self.preview.note(f"Group {group}", text)

    def needs_plan(self, group: str) -> bool:
        return group != DEFAULT_GROUP or self.ratios[group] != 1

    def _add_account(self, user: User, inviter: str | None) -> None:
        plan = user.group if self.needs_plan(user.group) else None
        facts = [
            f"new account, {format_yuan(user.opening_micro)} yuan",
            plan and f"plan {plan}",
            inviter and f"invited by {inviter}",
            "suspended" * user.suspended,
            "no password" * (not user.password),
        ]
        moved = MovedUser(
            pk=user.account_id, prefix=self.old_site.prefix, old_id=user.old_id, opening_micro=user.opening_micro
        )
        fields = {"name": user.name, "email": user.email, "suspended": user.suspended, "inviter_id": inviter}
        new = NewAccount(moved, fields, user.password, plan)
        self.preview.changes.append(Change(user.account_id, ", ".join(filter(None, facts)), open_accounts, new))
        if user.quota < 0:
            debt = format_yuan(-self.old_site.micro(user.quota))
            self.preview.note(user.account_id, f"Owes {debt} yuan. A wallet cannot be negative, so it opens at zero.")
        if user.is_staff:
            self.preview.note(user.account_id, "An administrator there is a customer here. Check the balance.")

    def _compare(self, user: User) -> None:
        moved = self.moved[user.old_id]
        self.preview.unchanged += 1
        if user.opening_micro != moved.opening_micro:
            opened, now = format_yuan(moved.opening_micro), format_yuan(user.opening_micro)
            self.preview.leave_out(
                user.account_id, f"It opened with {opened} yuan; this export gives {now}. Adjust it."
            )
        if user.password and user.account_id not in self.have_logins:
            self.preview.change(user.account_id, "the old site's password", partial(_add_password, user))
        if user.suspended and not moved.account.suspended:
            self.preview.note(user.account_id, "Disabled in this export, but not suspended here.")

    def _add_late_inviter(self, user: User, inviter: str | None) -> None:
        """Only an inviter who arrives after the invitee can close a cycle, which `update_account` refuses."""
        if inviter:
            action = partial(update_account, user.account_id, inviter_id=inviter)
            self.preview.change(user.account_id, f"invited by {inviter}", action)
        else:
            self.preview.note(user.account_id, f"The inviter, user {user.inviter}, has no account here.")

    def _add_totals(self, quota: Counter[str]) -> None:
        users, micro = self.taken.values(), self.old_site.micro
        source = micro(quota["all"])
        opened = {old_id: self.moved.get(old_id, user).opening_micro for old_id, user in self.taken.items()}
        steps = {
            "Deleted users": -micro(quota["deleted"]),
            "Other rows not taken": -micro(quota["all"] - quota["deleted"] - sum(user.quota for user in users)),
            "Negative balances, not carried over": -micro(sum(min(user.quota, 0) for user in users)),
            "Changed since they were imported": sum(opened[user.old_id] - user.opening_micro for user in users),
        }
        steps["Rounding"] = sum(opened.values()) - source - sum(steps.values())
        rewards = format_yuan(micro(quota["rewards"]))
        self.preview.totals += [
            Remark("Balances in the export", f"{format_yuan(source)} yuan, with {rewards} of unmoved rewards"),
            *(Remark(name, "+" * (step > 0) + format_yuan(step)) for name, step in steps.items() if step),
            Remark("Opening balances", f"{format_yuan(sum(opened.values()))} yuan for {len(opened)} accounts"),
        ]


def _has_enough_columns(found: set[str]) -> bool:
    return found >= _REQUIRED and ("aff_quota" in found) == ("deleted_at" in found)


def _create_plan(name: str, ratio: Decimal, actor: str) -> None:
    save_plan(Plan(), actor, name=name, multiplier=ratio)


def _add_password(user: User, actor: str) -> None:
    """Only for a customer who has never signed in here, and whose sign-in no operator has reset."""
    _login, is_new = Login.objects.get_or_create(account_id=user.account_id, defaults={"password": user.password})
    if is_new:
        events.log("login.password_set", actor, account=user.account_id)
