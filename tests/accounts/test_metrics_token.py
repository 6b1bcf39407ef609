from django.core.management import call_command


def test_a_metrics_token_opens_the_metrics_and_nothing_else(site, capsys):
    call_command("create_token", "--role=metrics", "--name=prometheus")
    token = capsys.readouterr().out.split()[-1]
    assert "zhangfang_lag_seconds" in site.send("GET", f"{site.url}/metrics", token=token).text
    routes = [
        "GET /accounts",
        "POST /topups",
        "POST /authorize",
        "POST /settle",
        "POST /quote",
        "GET /models",
        "GET /me",
    ]
    assert {route: site.send(*route.split(), token=token).status_code for route in routes} == dict.fromkeys(routes, 403)
