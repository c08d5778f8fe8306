import numpy as np
import pytest

from hubbub_analysis.alternatives import other_budgets
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import forecast, variants
from tests.support.plans import SECURE, plan_of, schema_of
from tests.support.tallies import answer_of, selected

HEAD = 'app = "a"\nepsilon = 1\n'
FLAG = HEAD + 'metrics.m = { type = "flag" }'
SET = HEAD + 'metrics.m = { type = "set", items = ["a", "b", "c", "d", "e", "f", "g", "h"] }'


@pytest.mark.parametrize(
    ("metrics", "values"),
    [
        ('m = { type = "flag" }', [True, False]),
        ('m = { type = "set", items = ["a", "b", "c"] }', [["a", "b"], ["c"]]),
        ('m = { type = "number", min = 10, max = 60, default = 10 }', [20, 50]),
        ('m = { type = "vector", length = 2, clip = 3 }', [[1, 0], [0, -1]]),
        (
            'm = { type = "flag", weight = 0 }\nn = { type = "flag", weight = 0 }\n'
            'j = { type = "joint", of = ["m", "n"] }',
            [True, False],
        ),
    ],
)
def test_the_margin_is_what_the_estimates_then_show(metrics, values):
    plan = plan_of(f"{HEAD}[metrics]\n{metrics}{SECURE}")
    devices = [{"m": value} for value in values] * 500
    figure = answer_of(selected(plan, "m", devices)).figure(None)
    shown = (figure.high - figure.low) / 2
    assert forecast(plan, "m", Fleet(len(devices))).margin == pytest.approx(shown, rel=0.1)


def test_the_margin_follows_the_crowd_and_the_batches():
    def margin(schema, uploads=1000, periods=1):
        return forecast(plan_of(schema + SECURE), "m", Fleet(uploads // periods, periods)).margin

    assert margin(FLAG) == pytest.approx(1.96 * 4.53 * np.sqrt(2) / 1000, rel=0.002)
    assert margin(FLAG, 4000) == pytest.approx(margin(FLAG) / 4)
    assert margin(FLAG, 4000, periods=4) == pytest.approx(margin(FLAG) / 2)
    split = 'send = "early"\ncount_devices = true\nsegments.os = ["a", "b"]\n' + FLAG
    assert margin(split) == pytest.approx(2 * margin(FLAG))
    unsplit = plan_of(split + SECURE + "split_by = []")
    assert forecast(unsplit, "m", Fleet(1000)).margin == pytest.approx(margin(FLAG))


@pytest.mark.parametrize("mode", ["", SECURE])
@pytest.mark.parametrize("followed", ["", 'send = "early"\nperiod = "month"\n'])
def test_a_variant_is_forecast_as_it_would_be_planned(followed, mode):
    schema, fleet = followed + SET + mode, Fleet(10_000)
    [metric] = schema_of(schema).metrics
    variant = forecast(plan_of(schema), "m", fleet, variants(metric)["max_items = 2"])
    planned = forecast(plan_of(schema.replace(" }", ", max_items = 2 }")), "m", fleet)
    assert variant.margin == pytest.approx(planned.margin, rel=1e-3)


def test_other_budgets_have_the_metrics_that_their_mode_can_carry():
    def metrics(schema):
        return {each.words: list(each.plan.metrics) for each in other_budgets(schema_of(schema))}

    text = '\nmetrics.t.type = "text"'
    vector = '\nmetrics.v = {type = "vector", length = 2, clip = 1}'
    of_secure = metrics(FLAG + text + vector + SECURE + "local_epsilon = 6")
    assert of_secure["local, epsilon 4, 16 a year"] == ["m", "t"]
    assert of_secure["secure, 4 a year"] == ["m", "v"]
    assert metrics(FLAG + text)["secure, 4 a year"] == ["m"]
    assert "secure, 4 a year" not in metrics(HEAD + text)
