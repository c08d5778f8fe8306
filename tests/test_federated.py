"""The federated example, and the shortcut that its benchmark takes."""

import random
import re
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest

from benchmarks import federated
from examples.federated.rounds import Trainer, local_update
from hubbub_aggregator import answer
from hubbub_aggregator.secure import reveal_now
from hubbub_store import opened
from tests.support.filling import fill
from tests.support.partners import running_partner

RUN = Path(__file__).parents[1] / "examples/federated/run.py"


def test_one_step_is_the_gradient_of_the_log_loss():
    rng = np.random.default_rng(1)
    model, inputs, labels = rng.normal(size=(3, 2)), rng.normal(size=(5, 3)), rng.random((5, 2))

    def loss(at):
        return np.sum(np.logaddexp(0, inputs @ at) - labels * (inputs @ at)) / 5

    nudges = 1e-6 * np.eye(6).reshape(6, 3, 2)
    downhill = [(loss(model - nudge) - loss(model + nudge)) / 2e-6 for nudge in nudges]
    assert local_update(model, inputs, labels, steps=1, rate=1) == pytest.approx(downhill, abs=1e-6)


def test_a_round_with_too_few_devices_leaves_the_model():
    trainer = Trainer((1, 2), rate=2, momentum=0.5)
    trainer.move({"vector": [{"value": 1}, {"value": -2}]})
    trainer.move({"vector": None})
    assert trainer.model.tolist() == [[3, -6]]


async def test_the_real_path_gives_the_answer_of_the_benchmarks_shortcut(tmp_path, monkeypatch):
    updates = np.random.default_rng(1).normal(0.01, 0.125, (100, federated.AREAS)).tolist()
    for module in ("noise", "sums"):
        monkeypatch.setattr(f"hubbub.exchange.{module}.gaussian_noise", lambda _: list(range(64)))
    monkeypatch.setattr("secrets.randbelow", random.Random(2).randrange)
    async with running_partner(tmp_path) as partner, opened(str(tmp_path / "hubbub.db")) as store:
        plan = partner.plan(federated.SCHEMA)
        await fill(store, [(plan, {"update": each}, {}, time.time()) for each in updates])
        await reveal_now(store, [partner.pairing], plan.app, workers=0)
        real = msgspec.to_builtins(await answer(store, plan.app, "update", [], time.time()))
    sums = federated.summed(plan.metrics["update"], updates, random.Random(2).randrange)
    assert len(real["vector"]) == federated.AREAS
    assert real["vector"] == federated.answer_from(plan, sums, len(updates))["vector"]


def test_the_example_runs_through_real_servers(tmp_path):
    options = ["--devices", "100", "--rounds", "2", "-o", tmp_path / "plot.html"]
    done = subprocess.run([sys.executable, RUN, *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"Round (\d): 100 updates, [\d.]+% right, epsilon (\S+)", done.stdout) == [
        ("1", "1.00"),
        ("2", "1.45"),
    ]
    assert "Epsilon spent" in (tmp_path / "plot.html").read_text()
