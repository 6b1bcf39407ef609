"""The `tokens` table: customers' API keys. No key is ever printed."""

import re
from datetime import UTC, datetime
from functools import partial
from typing import Any

from accounts.models import ApiKey, Period
from accounts.tokens import HINT_LENGTH, KEY_PREFIX, NewKey, checked_limits, digest, revoke_key
from common import db
from common.errors import Conflict, Invalid
from common.limits import LATEST_TIME, MAX_ID_LENGTH, MAX_YUAN
from imports.files import File
from imports.new_api import exports
from imports.new_api.lines import Lines
from imports.new_api.moving import move_keys
from imports.new_api.old_site import OldSite
from imports.new_api.users import User, Users
from imports.preview import Change, Preview
from imports.tables import Row, read_table
from ledger.money import MICRO, format_yuan

EXPIRED, USED_UP, NEVER = 3, 4, -1

_COMMON = {"user_id", "key", "status", "expired_time", "remain_quota", "unlimited_quota"}
# An export without these would hide what restricts a key.
_ONE_API = {"models", "subnet"}
_NEW_API = {"model_limits_enabled", "model_limits", "allow_ips", "group", "deleted_at"}


def add_keys(preview: Preview, file: File, encoding: str, old_site: OldSite, users: Users) -> None:
    wanted = "{}; and one-api's {} or new-api's {}".format(
        *(", ".join(sorted(s)) for s in (_COMMON, _ONE_API, _NEW_API))
    )
    columns = " ".join({"name"} | _COMMON | _ONE_API | _NEW_API)
    table = read_table(file.name, file.stream(), exports.export_layout(columns, _has_enough_columns, wanted), encoding)
    rows = table.all_rows(exports.MAX_ROWS)
    stored = ApiKey.objects.in_bulk([digest(_secret(row)) for row in rows], field_name="digest")
    now, lines = db.now(), Lines(preview, users)
    seen: set[str] = set()
    new, deleted = [], 0
    for row in rows:
        with preview.row(f"{file.name} row {row.number}"):
            exports.check_is_whole(table, row)
            user_id, known = exports.integer(row, "user_id"), stored.get(digest(_secret(row)))
            is_deleted = bool(exports.text(row, "deleted_at")) or user_id in users.deleted
            if is_deleted and not known:
                deleted += 1
                continue
            if known and (moved := users.moved.get(user_id)) and moved.account_id == known.account_id:
                if not known.revoked_at and (is_deleted or _is_disabled(row, now)):
                    preview.change(known.account_id, f"revoke the key {known}", partial(revoke_key, known))
                else:
                    preview.unchanged += 1
                continue
            if known or _secret(row) in seen:
                raise Conflict("Another account, or an earlier row, has the same key.")
            if user_id not in users.taken:
                raise Invalid(f"Its owner, user {user_id}, was not taken.")
            owner = users.taken[user_id]
            key = _read(row, owner, old_site, now)
            label = f"key {key.fields['name']} (…{key.secret[-HINT_LENGTH:]})"
            limits, lost = ({}, []) if key.fields["revoked_at"] else _limits(row, owner, lines)
            if lost and not old_site.widen_keys:
                raise Invalid(f"The {label} of {key.account_id} cannot keep a limit. {lost[0]} --widen-keys drops it.")
            for cause in lost:
                preview.note(key.account_id, f"The {label} has lost a limit. {cause}")
            if "line_id" in limits:
                lines.add(limits["line_id"], owner)
            key.fields.update(limits)
            seen.add(key.secret)
            new.append(Change(key.account_id, f"new {label}{_describe(key.fields)}", move_keys, key))
    preview.changes += new
    if deleted:
        preview.note(file.name, f"Deleted keys, and keys of deleted users, are left behind: {deleted}.")


def _has_enough_columns(found: set[str]) -> bool:
    return found >= _COMMON and (found >= _NEW_API or (found >= _ONE_API and not found & _NEW_API))


def _secret(row: Row) -> str:
    """The table has a key without the `sk-` that its holder sends."""
    return KEY_PREFIX + row.fields["key"].removeprefix(KEY_PREFIX)


def _expiry(row: Row) -> datetime | None:
    seconds = exports.integer(row, "expired_time")
    if seconds == NEVER:
        return None
    return datetime.fromtimestamp(min(max(seconds, 0), LATEST_TIME.timestamp()), UTC)


def _is_disabled(row: Row, now: datetime) -> bool:
    """Whether its status stops the key where neither its expiry nor its cap will."""
    status = exports.integer(row, "status")
    if status == EXPIRED:
        return (_expiry(row) or LATEST_TIME) > now
    return status not in (exports.ENABLED, USED_UP)


def _read(row: Row, owner: User, old_site: OldSite, now: datetime) -> NewKey:
    if not re.fullmatch(r"sk-[A-Za-z0-9_-]{16,200}", _secret(row)):
        raise Invalid("The key is masked, too short or not plain text.")
    cap_micro = None
    if exports.integer(row, "status") == USED_UP:
        cap_micro = 0
    elif not exports.flag(row, "unlimited_quota"):
        cap_micro = min(max(old_site.micro(exports.integer(row, "remain_quota")), 0), MAX_YUAN * MICRO)
    name = "".join(filter(str.isprintable, exports.text(row, "name")))[:MAX_ID_LENGTH] or "imported"
    fields = {
        "name": name,
        "expires_at": _expiry(row),
        "cap_micro": cap_micro,
        "cap_period": Period.LIFETIME.value,
        "revoked_at": now if _is_disabled(row, now) else None,
    }
    return NewKey(owner.account_id, _secret(row), fields)


def _limits(row: Row, owner: User, lines: Lines) -> tuple[dict[str, Any], list[str]]:
    """The fields that restrict the key here as it was there, and the cause of each restriction that none can."""
    stated: dict[str, Any] = {}
    if exports.flag(row, "model_limits_enabled") or exports.text(row, "models"):
        stated["models"] = _items(exports.text(row, "model_limits") or exports.text(row, "models"), r"[,\n]")
    # MySQL's exports write a line break as \n.
    if addresses := _items(exports.text(row, "allow_ips") or exports.text(row, "subnet"), r"[,\s]|\\+n"):
        stated["addresses"] = addresses
    if exports.text(row, "group") not in ("", owner.group):
        stated["line_id"] = exports.text(row, "group")

    limits, lost = {}, []
    for name, value in stated.items():
        try:
            if name == "line_id":
                lines.check(value)
            elif not value:
                raise Invalid("Its list of models is empty, which allows none there and all here.")
            else:
                value = checked_limits({name: value})[name]
            limits[name] = value
        except Invalid as refusal:
            lost.append(refusal.problem.message)
    return limits, lost


def _items(text: str, separators: str) -> list[str]:
    return [item.strip() for item in re.split(separators, text) if item.strip()]


def _describe(key: dict[str, Any]) -> str:
    facts = [
        key["cap_micro"] is not None and f"cap {format_yuan(key['cap_micro'])} yuan",
        key["expires_at"] and f"expiry {key['expires_at']:%Y-%m-%d %H:%M} UTC",
        *(f"{name} {' '.join(key[name])}" for name in ("models", "addresses") if name in key),
        "line_id" in key and f"line {key['line_id']}",
        key["revoked_at"] and "revoked",
    ]
    return "".join(f", {fact}" for fact in facts if fact)
