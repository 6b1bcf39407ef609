"""What the maker of the fixture and its test share."""

from pathlib import Path

RELEASE = "311081b"
BACKUP = Path(__file__).parent / RELEASE / "site.dump"
RECORD = BACKUP.with_name("answers.json")
SETTINGS = {
    "ZHANGFANG_SECRET_KEY": "signs the sessions of the upgrade fixture, and nothing else",
    "ZHANGFANG_EPAY_URL": "https://pay.example.com",
    "ZHANGFANG_EPAY_PID": "1001",
    "ZHANGFANG_EPAY_KEY": "signs-the-orders-of-the-upgrade-fixture",
    "ZHANGFANG_EPAY_CONFIRM": "false",
}


def ask(site, token, path, body=None):
    """The status and body of the answer to a GET or, with a body, to a POST."""
    method = "GET" if body is None else "POST"
    response = site.operator.request(method, path, json=body, headers={"Authorization": f"Bearer {token}"})
    return {"status": response.status_code, "body": response.json()}
