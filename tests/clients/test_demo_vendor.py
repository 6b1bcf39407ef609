from tests.upstreams.metered import CHAT
from upstreams.models import Channel
from upstreams.probe import probe
from zhangfang import demo_vendor
from zhangfang.demo import fill

HELLO = {"model": "card", "messages": [{"role": "user", "content": "hi"}]}


def ask_directly(site, key):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return site.http.post(f"{site.url}/demo-vendor{CHAT}", json=HELLO, headers=headers).status_code


def test_a_site_in_use_has_no_fake_vendor_even_when_started_as_a_demo(site):
    site.ok("POST", "/channels", {"name": "demo-vendor", "url": f"{site.url}/demo-vendor", "models": ["*"]})
    fill()
    assert {ask_directly(site, key) for key in (None, "demo-vendor-", site.operator)} == {404}


def test_the_fake_vendor_answers_its_channel_alone_and_goes_with_it(site):
    demo_vendor.add_channel(["card"], "tests")
    channel = Channel.objects.get()
    assert (ask_directly(site, channel.key), ask_directly(site, channel.key[:-1])) == (200, 404)
    channel.delete()
    assert ask_directly(site, channel.key) == 404


def test_the_demos_channel_passes_its_test_after_a_start_on_another_port(site, settings):
    demo_vendor.add_channel(["card"], "tests")
    settings.PUBLIC_URL = site.url
    fill()
    assert probe(Channel.objects.get()).models == ["card"]
