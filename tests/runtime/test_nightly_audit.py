from billing import audit
from billing.tasks import nightly_audit


def test_an_audit_that_cannot_finish_has_failed_and_keeps_what_it_found(site, monkeypatch):
    checks = {
        "Broken": "SELECT 1 AS wallet",
        "Sets a timeout": "SELECT 1 WHERE set_config('statement_timeout', '50ms', true) = ''",
        "Slow": "SELECT pg_sleep(5)",
    }
    with monkeypatch.context() as patch:
        patch.setattr(audit, "all_checks", lambda: checks)
        nightly_audit()
    [event] = site.rows("/events?type=audit.failed")
    assert event["detail"]["Broken"] == ["wallet=1"]
    assert "statement timeout" in event["detail"]["The audit runs to its end"][0]
