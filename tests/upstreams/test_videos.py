import pytest

from tests.upstreams.metered import eventually
from upstreams.models import VideoTask


@pytest.fixture
def film(meter):
    meter.model("film", prices={"seconds": "0.5"}, variants=[{"when": {"resolution": "1080p"}, "factor": "2"}])
    meter.vendor.answer({"id": "task_1", "status": "queued"})
    meter.vendor.answer({"id": "task_1", "status": "in_progress"}, method="GET")
    return lambda path="/v1/videos", **fields: meter.ask(path, model="film", prompt="A cat", **fields)


def test_a_clip_is_held_when_made_and_settled_once_by_its_owners_polls(meter, film):
    made = film("/v1/video/generations", duration=5, metadata={"resolution": "1080p"})
    assert (made.json()["id"], meter.site.available("alice"), meter.site.balance("alice")) == ("task_1", 5, 10)

    address = f"{meter.vendor.url}/v1/videos/task_1/content"
    task = {
        "task_id": "task_1",
        "status": "SUCCESS",
        "result_url": address,
        "quota": 9,
        "group": "vip",
        "channel_id": 3,
    }
    meter.vendor.answer({"code": "success", "data": task}, method="GET")
    polls = [meter.send("GET", "/v1/video/generations/task_1").json()["data"] for _ in range(3)]
    assert set(polls[0]) == {"task_id", "status", "result_url"}
    assert meter.vendor.url not in polls[0]["result_url"]
    assert (meter.bill(made)["charged"], meter.bill(made)["flags"], meter.site.balance("alice")) == ("5.000000", [], 5)

    meter.vendor.answer(b"mp4", method="GET", Content_Type="video/mp4")
    assert meter.send("GET", "/v1/videos/task_1/content").content == b"mp4"
    bobs = meter.customer("bob", "10")
    assert [meter.send("GET", f"/v1/videos/task_1{end}", key=bobs).status_code for end in ("", "/content")] == [404] * 2


def test_a_clip_that_nobody_polls_is_settled_at_the_length_that_was_served(meter, film):
    made = film(seconds="8")
    meter.vendor.answer({"id": "task_1", "status": "completed", "seconds": "7"}, method="GET")
    assert meter.bill(made)["charged"] == "3.500000"


def test_a_clip_that_fails_is_free(meter, film):
    film()
    assert meter.site.send("DELETE", f"/channels/{meter.channel['id']}").status_code == 409
    meter.vendor.answer({"id": "task_1", "status": "failed", "error": {"message": "quota: $41.77"}}, method="GET")
    assert "41.77" not in meter.send("GET", "/v1/videos/task_1").text
    eventually(lambda: VideoTask.objects.get().next_poll_at is None)
    assert meter.site.available("alice") == 10


def test_the_funds_must_cover_the_whole_clip(meter, film):
    assert (film(seconds="21").status_code, film(resolution="4k").status_code, meter.vendor.seen) == (402, 400, [])
