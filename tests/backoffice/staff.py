"""Staff at the admin, through Django's test client."""

import html
import re
from html.parser import HTMLParser
from urllib.parse import urljoin

from django.contrib.auth.models import Group, User
from django.test import Client


def staff(group=None):
    """A member of a ready-made group, or a superuser."""
    user = User.objects.create_user(group or "root", is_staff=True, is_superuser=not group)
    user.groups.set(Group.objects.filter(name=group))
    client = Client()
    client.force_login(user)
    return client


def text_of(response):
    content = response.text.partition('<div class="zf">')[2]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", content)).split())


def errors_of(response):
    return [html.unescape(error) for error in re.findall(r'role="alert">(.*?)</p>', response.text)]


def asks_first(response):
    return 'name="confirmation"' in response.text


def links_of(response):
    found = re.findall(r'<a [^>]*href="([^"#]+)"', response.text)
    return [urljoin(response.request["PATH_INFO"], html.unescape(link)) for link in found]


class Form(HTMLParser):
    """A page's form as a browser would send it. It can be sent long after it was opened, and more than once."""

    def __init__(self, client, url, response=None):
        super().__init__()
        self.client, self.url, self.values, self._open = client, url, {}, None
        response = response or client.get(url)
        assert response.status_code == 200
        self.response = response
        main_part = re.split(r'<div class="zf">|<div id="content-main"', response.text, maxsplit=1)[-1]
        self.feed(re.sub(r"(?s)<template>.*?</template>", "", main_part))

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("select", "textarea"):
            self._open = tag, given["name"]
        elif tag == "option" and ("selected" in given or self._open[1] not in self.values):
            self.values[self._open[1]] = [given["value"]]
        elif tag == "input" and "name" in given and "disabled" not in given:
            is_box = given["type"] in ("checkbox", "radio")
            if not is_box or "checked" in given:
                self.values.setdefault(given["name"], []).append(given.get("value", "on" if is_box else ""))

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = [data.removeprefix("\n")]

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None

    def send(self, typed=(), **more):
        return self.client.post(self.url, self.values | dict(typed) | more, follow=True)

    def previewed(self, typed=(), **more):
        """The form as it comes back to be confirmed. Its page is its `response`."""
        response = self.send(typed, **more)
        assert asks_first(response), errors_of(response)
        return Form(self.client, self.url, response)

    def save(self, typed=(), **more):
        """Send it, and confirm it if the page asks."""
        response = self.send(typed, **more)
        if asks_first(response):
            response = Form(self.client, self.url, response).send()
        assert (response.status_code, errors_of(response)) == (200, [])
        return response
