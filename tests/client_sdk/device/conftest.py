import pytest

from hubbub._device import terminal
from hubbub.core import seal
from tests.support.apps import App
from tests.support.collectors import FakeCollector


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path):
    """No veto, no proxy, and a home of the test's own."""
    for name in ("CI", "DO_NOT_TRACK", "HUBBUB_TESTING", "XDG_STATE_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name in terminal._AGENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def collector():
    with FakeCollector() as server:
        yield server
        server.uploads()  # whatever the test was about, no period was sealed twice


@pytest.fixture
def app(tmp_path, collector):
    app = App(tmp_path, collector.url)
    yield app
    app.close()


@pytest.fixture
def seals(monkeypatch):
    """The values that each upload was made from in this process, by its body, oldest first."""
    made, honest = {}, seal.seal_held

    def seal_held(plan, held, *header):
        body = honest(plan, held, *header)
        made[body] = {name: plan.metrics[name].shown(value) for name, value in held.items()}
        return body

    monkeypatch.setattr(seal, "seal_held", seal_held)
    return made
