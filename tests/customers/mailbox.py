import re
from urllib.parse import urlsplit

from django.test import Client

from notices.tasks import send_notices

PASSWORD = "correct horse"


def delivered(sink):
    """The emails that have arrived since the last look."""
    send_notices()
    messages, sink.messages[:] = list(sink.messages), []
    return messages


def link_in(message):
    return urlsplit(re.search(r"http\S+", message.get_content())[0]).path


def sign_up(id, email, client=None):
    client = client or Client()
    form = {"id": id, "email": email, "password": PASSWORD, "again": PASSWORD}
    assert client.post("/console/sign-up", form).status_code == 302
    return client


def sign_up_and_confirm(sink, id, email):
    client = sign_up(id, email)
    [message] = delivered(sink)
    assert client.post(link_in(message)).status_code == 302
    return client


def signs_in(name, password=PASSWORD):
    return Client().post("/console/sign-in", {"id": name, "password": password}).status_code == 302
