"""Rows as new-api exports them."""

import bcrypt

DOLLAR = 500_000
SECRET = "k" * 44 + "WXYZ"
PASSWORD = bcrypt.hashpw(b"an old password", bcrypt.gensalt(4, b"2a")).decode()
MODEL = {"model_name": "chat", "quota_type": 0, "model_ratio": 1.25, "completion_ratio": 4, "model_price": 0}


def user(id, username, **columns):
    usual = {"quota": DOLLAR, "status": 1, "role": 1, "group": "default", "inviter_id": 0, "aff_quota": 0}
    return {"id": id, "username": username, "password": PASSWORD, "email": "", "deleted_at": "NULL"} | usual | columns


def key(**columns):
    usual = {"user_id": 1, "key": SECRET, "name": "laptop", "status": 1, "expired_time": -1, "remain_quota": 0}
    limits = {"model_limits_enabled": "f", "model_limits": "", "allow_ips": "\\N", "group": "", "deleted_at": ""}
    return usual | {"unlimited_quota": "t"} | limits | columns


def without(row, *columns):
    return {name: value for name, value in row.items() if name not in columns}
