from django import template

from upstreams.models import Channel

register = template.Library()


@register.simple_tag
def forwards_calls() -> bool:
    return Channel.objects.exists()
