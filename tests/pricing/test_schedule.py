from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from common.errors import Conflict, Invalid
from ledger.models import Event
from pricing import schedule
from pricing.models import PricedModel
from pricing.services import ModelChange, cancel_scheduled_change, create_model, save_models, update_model, version_at

pytestmark = pytest.mark.usefixtures("site")

JANUARY, FEBRUARY = datetime(2998, 1, 1, tzinfo=UTC), datetime(2998, 2, 1, tzinfo=UTC)


def prices(input_text, output_text, **more):
    return {"input_text": str(input_text), "output_text": str(output_text), **more}


def tier(least, **prices):
    return {"min_input": least, "prices": prices}


def fields_at(model, at):
    return version_at(model, at).fields


def scheduled(model):
    return [change.version for change in schedule.scheduled_changes(model.versions.all(), datetime.now(UTC))]


def test_an_edit_is_carried_into_scheduled_versions_price_by_price():
    model = create_model("m", "tests", prices=prices(2, 8))
    update_model(model, "tests", prices=prices(2, 16), effective_from=JANUARY)
    update_model(model, "tests", prices=prices(5, 16), effective_from=FEBRUARY)
    update_model(model, "tests", prices=prices(3, 8, cache_read="0.2"))
    assert fields_at(model, JANUARY)["prices"] == prices(3, 16, cache_read="0.2")
    assert fields_at(model, FEBRUARY)["prices"] == prices(5, 16, cache_read="0.2")


def test_an_edit_is_carried_rule_by_rule():
    model = create_model("m", "tests", prices=prices(2, 8), tiers=[tier(100, input_text="4"), tier(50, input_text="3")])
    later = [tier(100, input_text="4", output_text="20"), tier(50, input_text="3")]
    update_model(model, "tests", tiers=later, effective_from=JANUARY)
    update_model(model, "tests", tiers=[tier(900, input_text="9"), tier(100, input_text="5")])
    assert fields_at(model, JANUARY)["tiers"] == [
        tier(900, input_text="9"),
        tier(100, input_text="5", output_text="20"),
    ]


def test_amounts_in_one_currency_are_never_carried_into_another():
    model = create_model("m", "tests", prices=prices(2, 8))
    update_model(model, "tests", prices=prices(2, 1), currency="USD", effective_from=JANUARY)
    update_model(model, "tests", prices=prices(14, 8), group="g")
    assert fields_at(model, JANUARY).items() > {"prices": prices(2, 1), "currency": "USD", "group": "g"}.items()


def test_an_edit_that_a_scheduled_change_cannot_take_is_refused_by_its_date():
    model = create_model("m", "tests", prices=prices(2, 8))
    update_model(model, "tests", segments=[{"above": 9}], effective_from=JANUARY)
    with pytest.raises(Invalid, match=r"scheduled for 2998-01-01 08:00.*tiers or segments"):
        update_model(model, "tests", tiers=[tier(9)])


def test_a_cancelled_change_never_comes_and_leaves_later_ones_their_own_part():
    model = create_model("m", "tests", prices=prices(2, 8))
    update_model(model, "tests", prices=prices(4, 8), effective_from=JANUARY)
    update_model(model, "tests", prices=prices(4, 16), effective_from=FEBRUARY)
    first = scheduled(model)[0]
    cancel_scheduled_change(first, "tests")
    update_model(model, "tests", prices=prices(3, 8))
    assert [fields_at(model, at)["prices"] for at in (JANUARY, FEBRUARY)] == [prices(3, 8), prices(3, 16)]
    assert [version.effective_from for version in scheduled(model)] == [FEBRUARY]
    with pytest.raises(Conflict, match="no longer scheduled"):
        cancel_scheduled_change(first, "tests")


def test_a_batch_makes_and_schedules_many_models_in_a_few_statements():
    changes = [ModelChange(f"m{n}", {"prices": prices(n, 8)}, source="file", is_new=True) for n in range(50)]
    changes += [ModelChange(f"m{n}", {"multiplier": "2"}, effective_from=JANUARY) for n in range(50)]
    with CaptureQueriesContext(connection) as statements:
        models = save_models(changes, "batch")
    assert len(statements) < 15
    assert fields_at(models["m7"], JANUARY).items() > {"prices": prices(7, 8), "multiplier": "2"}.items()
    assert "multiplier" not in fields_at(models["m7"], JANUARY - timedelta(seconds=1))
    assert Event.objects.filter(actor="batch", type="price.changed").count() == 100


@pytest.mark.parametrize("name", ["new", "card"])
def test_a_batch_with_a_taken_name_makes_nothing(name):
    with pytest.raises(Conflict, match=name):
        save_models([ModelChange(each, {"prices": prices(1, 1)}, is_new=True) for each in ("new", name)], "tests")
    assert not PricedModel.objects.filter(name="new").exists()
