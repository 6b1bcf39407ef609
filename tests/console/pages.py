import html
import re

from django.utils.html import strip_tags


def source(response):
    return (b"".join(response.streaming_content) if response.streaming else response.content).decode()


def text(response):
    """What a reader sees, on one line."""
    spaced = re.sub(r"(</(?:td|th|dt|dd|li|p|h\d|a|span)>)", r"\1 ", source(response))
    return " ".join(html.unescape(strip_tags(spaced)).split())


def next_page(response):
    found = re.search(r'rel="next" href="([^"]+)"', source(response))
    return found and response.request["PATH_INFO"] + html.unescape(found[1])
