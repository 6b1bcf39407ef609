"""Fills a site with the released commit, and keeps its backup and its answers: `python -m tests.upgrade.make_fixture`.

Only this script needs the git history. Run it with PostgreSQL 15, the oldest that must be able to restore the backup.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import bcrypt

from tests.runtime.installation import ROOT, Installation
from tests.upgrade.released import BACKUP, RECORD, RELEASE, SETTINGS, ask

FAR_AHEAD = "2099-01-01T00:00:00+08:00"
MOVED_PASSWORD = "a password from new-api"
MOVED_KEY = "m" * 48
ALL_TIME = "from=2026-01-01&to=2098-01-01"
USAGES = {
    "openai": {
        "prompt_tokens": 900,
        "completion_tokens": 300,
        "prompt_tokens_details": {"cached_tokens": 200, "audio_tokens": 30},
        "completion_tokens_details": {"reasoning_tokens": 100, "audio_tokens": 20},
    },
    "anthropic": {
        "input_tokens": 40,
        "output_tokens": 70,
        "cache_read_input_tokens": 500,
        "cache_creation_input_tokens": 300,
        "cache_creation": {"ephemeral_5m_input_tokens": 100, "ephemeral_1h_input_tokens": 200},
        "server_tool_use": {"web_search_requests": 2},
    },
    "gemini": {"promptTokenCount": 2000, "candidatesTokenCount": 50, "thoughtsTokenCount": 400},
    "counters": {"input_text": 10, "output_text": 5},
}
OPERATOR_READS = [
    *("accounts", "teams", "accounts/alice/keys", "accounts/老客户/keys", "accounts/moved/keys", "site"),
    *("models", "price-versions", "plans", "memberships", "exchange-rates", "purchases", "redemption-batches"),
    *("calls", "calls/both-wallets", "calls/picture", "trace/one-trace/billing", "parked-calls"),
    *("events", "events/totals", "webhooks", "webhook-deliveries", "balance-alerts"),
    *("rebates?account=alice", "invitation?account=alice"),
    f"usage/daily?{ALL_TIME}&group_by=date,account,team,key_id,model,channel",
    f"usage/daily?{ALL_TIME}&currency=USD",
    f"statement?{ALL_TIME}&team=studio",
    f"statement?{ALL_TIME}&account=alice",
]
CUSTOMER_READS = ["me", "calls", "catalogue", "purchases", f"usage/daily?{ALL_TIME}", f"statement?{ALL_TIME}"]


def add_prices(site):
    site.api("PATCH", "/site", rebate_rate="0.1", multiplier="1.2")
    site.api("PUT", "/exchange-rates/2026-01-01", usd_cny="7.1")
    site.api("POST", "/models", name="picture", prices={"per_call": "0.25"})
    site.api("POST", "/models", name="plain", aliases=["plain-1"], prices={"input_text": "2", "output_text": "8"})
    site.api("PATCH", "/models/plain", prices={"input_text": "4", "output_text": "16"}, effective_from=FAR_AHEAD)
    site.api(
        "POST",
        "/models",
        name="dollars",
        currency="USD",
        group="flagship",
        multiplier="1.5",
        prices={"input_text": "3", "output_text": "15", "cache_read": "0.3", "web_search": "0.01"},
        segments=[{"above": 800, "prices": {"input_text": "6"}}],
        time_multipliers=[{"start": "00:00", "end": "00:00", "output": "1.5"}],
    )
    tiers = [{"max_input": 1000}, {"min_input": 1000, "prices": {"input_text": "9"}}]
    site.api("POST", "/models", name="tiered", prices={"input_text": "5", "output_text": "20"}, tiers=tiers)
    site.api("POST", "/plans", name="旧套餐", multiplier="0.8", groups={"flagship": "1.1"}, price="3", days=30)


def add_customers(site):
    """Answers alice's key and an unused code."""
    site.api("POST", "/webhooks", url="https://hooks.example.com/zhangfang")
    site.api("POST", "/accounts", id="alice", name="Alice", email="alice@example.com")
    site.api("POST", "/teams", id="studio", owner="alice")
    member = {"team": "studio", "team_cap": "50", "team_cap_period": "lifetime"}
    site.api("POST", "/accounts", id="老客户", inviter="alice", discount="0.9", **member)
    for account in "poor", "invited":
        site.api("POST", "/accounts", id=account)
    site.api("POST", "/accounts", id="barred", suspended=True)
    site.api("POST", "/topups", team="studio", amount="0.3", reference="BK001")
    for account, amount in ("alice", "100"), ("老客户", "60.5"), ("poor", "0.1"):
        site.api("POST", "/topups", account=account, amount=amount, reference=f"for {account}")
    site.api("POST", "/adjustments", account="alice", amount="-1.5", reference="fee", reason="A bank's fee")
    site.api("PUT", "/balance-alerts", account="poor", threshold="5")

    revoked = site.api("POST", "/accounts/alice/keys", name="lost")
    site.api("POST", f"/keys/{revoked['id']}/revoke")
    key = site.api("POST", "/accounts/alice/keys", name="laptop")["key"]
    used, unused = site.api("POST", "/redemption-codes", amount="5", count=2)["codes"]
    assert ask(site, key, "me/redeem", {"code": used})["status"] == 200
    assert ask(site, key, "me/purchases", {"plan": "旧套餐", "price": "3", "reference": "first"})["status"] == 201
    [membership] = site.api("GET", "/memberships")["results"]
    site.api("PATCH", f"/memberships/{membership['id']}", ends_at=FAR_AHEAD)
    return key, unused


def import_files(site):
    hashed = bcrypt.hashpw(MOVED_PASSWORD.encode(), bcrypt.gensalt(4)).decode()
    files = {
        "users.csv": "id,username,password,quota,status,group,aff_quota,deleted_at\n"
        f"7,moved,{hashed},500000,1,default,0,\n",
        "tokens.csv": "id,user_id,key,status,name,expired_time,remain_quota,unlimited_quota,"
        f"model_limits_enabled,model_limits,allow_ips,group,deleted_at\n1,7,{MOVED_KEY},1,old,-1,0,1,0,,,,\n",
        "bank.csv": "account,amount,reference\nalice,20,BK002\n",
    }
    for name, text in files.items():
        (site.directory / name).write_text(text)
    site.run("import_new_api", "--rate", "7", "--users", "users.csv", "--keys", "tokens.csv", "--yes")
    site.run("import_topups", "bank.csv", "--yes")


def make_calls(site, gateway):
    """Answers each settle that was recorded, with its answer."""
    key = site.api("POST", "/accounts/老客户/keys", name="capped", cap="40", cap_period="lifetime")
    member = {"account": "老客户", "key_id": key["id"], "channel": "north"}
    calls = [
        member | {"request_id": "team-alone", "model": "picture"},
        member | {"request_id": "both-wallets", "model": "picture", "calls": 3, "trace_id": "one-trace"},
        member | {"request_id": "picture", "model": "picture", "usage": USAGES["openai"], "duration_ms": 1200},
        member | {"request_id": "estimated", "model": "plain-1", "input_chars": 999, "output_chars": 80},
        member | {"request_id": "no-tokens", "model": "plain", "usage": {"prompt_tokens": 0}},
        {"account": "poor", "request_id": "overdrawn", "model": "picture"},
        {"account": "poor", "request_id": "already-empty", "model": "picture"},
    ]
    for form, usage in USAGES.items():
        reported = {"usage_format": form, "usage": usage, "trace_id": "one-trace", "include_service_usages": True}
        calls.append(member | reported | {"request_id": f"dollars-{form}", "model": "dollars"})
        calls.append(reported | {"account": "alice", "request_id": f"tiered-{form}", "model": "tiered"})
    settles = [{"call": call, "answer": ask(site, gateway, "settle", call)} for call in calls]
    refused = [settle for settle in settles if settle["answer"]["status"] not in (200, 402)]
    assert not refused, refused

    for request_id in "both-wallets", "overdrawn", "dollars-gemini":
        site.api("POST", f"/calls/{request_id}/refund", reason="The upstream failed.")
    parked = {"account": "alice", "request_id": "parked", "model": "not-priced", "calls": 2}
    assert ask(site, gateway, "settle", parked)["status"] == 422
    hold = {"account": "老客户", "request_id": "in-flight", "hold": "1"}
    assert ask(site, gateway, "authorize", hold)["status"] == 200
    return settles


def run_inside(site):
    script = Path(__file__).with_name("inside_the_release.py").read_text()
    return json.loads(site.run("shell", "--no-imports", "--command", f"exec({script!r}, {{}})").splitlines()[-1])


def fill(site):
    tokens = {"operator": site.printed("Operator token"), "gateway": site.printed("Gateway token")}
    add_prices(site)
    tokens["customer"], code = add_customers(site)
    import_files(site)
    settles = make_calls(site, tokens["gateway"])
    inside = run_inside(site)
    # One that the totals and the rebates have yet to take in.
    late = {"account": "老客户", "request_id": "queued", "model": "picture"}
    settles.append({"call": late, "answer": ask(site, tokens["gateway"], "settle", late)})

    questions = [("operator", path, None) for path in OPERATOR_READS]
    questions += [("customer", path, None) for path in CUSTOMER_READS]
    questions += [("gateway", "authorize", {"account": account}) for account in ("alice", "老客户")]
    questions.append(("gateway", "authorize", {"api_key": f"sk-{MOVED_KEY}"}))
    reads = [
        {"role": role, "path": path, "body": body, "answer": ask(site, tokens[role], path, body)}
        for role, path, body in questions
    ]
    refused = [read for read in reads if read["answer"]["status"] != 200]
    assert not refused, refused
    secrets = {"tokens": tokens, "code": code, "moved_password": MOVED_PASSWORD}
    return secrets | inside | {"settles": settles, "reads": reads}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        source = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", scratch], input=source, check=True)
        command = (sys.executable, f"{scratch}/manage.py")
        # `web` alone: no worker may call the webhook or the payment provider.
        with Installation(Path(scratch, "site"), command, PYTHONPATH=scratch, **SETTINGS) as site:
            record = fill(site.start("--workers", "1", command="web"))
            site.run("backup", BACKUP)
    RECORD.write_text(json.dumps(record, ensure_ascii=False, indent=1) + "\n", "utf-8")
