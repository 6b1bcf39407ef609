import asyncio

from metering import Unreachable
from metering.spool import Spool


def test_a_settle_waits_on_disk_until_there_is_a_verdict_on_it(tmp_path):
    statuses = {"paid": 200, "overdrawn": 402, "parked": 422, "bad": 400, "busy": 503}

    async def away(calls):
        raise Unreachable

    async def back(calls):
        body = {"error": {"code": "unknown_model"}}
        return [{"status": statuses[call["request_id"]], "body": body} for call in calls]

    async def settle_and_restart():
        for request_id in statuses:
            await Spool(tmp_path, away).settle({"request_id": request_id})
        assert len(list(tmp_path.glob("*.json"))) == len(statuses)
        await Spool(tmp_path, back).resend()

    asyncio.run(settle_and_restart())
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.json")} == {"busy.json", "refused/bad.json"}


def test_settles_that_come_together_are_sent_together_and_each_is_on_disk_first(tmp_path):
    batches = []

    async def slow(calls):
        batches.append([call["request_id"] for call in calls])
        assert all((tmp_path / f"{request_id}.json").exists() for request_id in batches[-1])
        while sum(map(len, batches[:-1])) + len(list(tmp_path.glob("*.json"))) < 20:
            await asyncio.sleep(0.01)
        return [{"status": 200}] * len(calls)

    async def settle_all():
        spool = Spool(tmp_path, slow)
        await asyncio.gather(*(spool.settle({"request_id": str(number)}) for number in range(20)))

    asyncio.run(settle_all())
    assert sorted(int(request_id) for batch in batches for request_id in batch) == list(range(20))
    assert len(batches) < 20
    assert not list(tmp_path.glob("*.json"))


def test_a_settle_that_is_under_way_is_not_resent(tmp_path):
    sent = []

    async def resend_meanwhile(calls):
        sent.extend(calls)
        if len(sent) == 1:
            await spool.resend()
        return [{"status": 200}]

    spool = Spool(tmp_path, resend_meanwhile)
    asyncio.run(spool.settle({"request_id": "one"}))
    assert sent == [{"request_id": "one"}]
