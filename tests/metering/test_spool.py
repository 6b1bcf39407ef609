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
