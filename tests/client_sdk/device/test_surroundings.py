"""The `environment` segment, and asking in a notebook."""

import sys
from types import SimpleNamespace

import pytest

import hubbub
from hubbub._device import notebook, surroundings
from tests.support.plans import plan_of

PLAN = plan_of(
    'app = "notes"\nepsilon = 1\n[segments]\nenvironment = "auto"\n[metrics.f]\ntype = "flag"'
)


@pytest.fixture(autouse=True)
def marker(app, monkeypatch, tmp_path):
    """Make this a plain machine, and return the file whose presence would make it a container."""
    app.ship(PLAN)
    for name in ("container", *surroundings._CONTAINER_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(surroundings, "_CONTAINER_FILES", [tmp_path / ".dockerenv"])
    monkeypatch.setattr(notebook, "_askers", {})
    return tmp_path / ".dockerenv"


def use_shell(monkeypatch, shell):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))


@pytest.mark.parametrize(
    ("variables", "has_marker", "shell", "expected"),
    [
        ({}, False, None, "machine"),
        ({}, False, SimpleNamespace(), "machine"),
        ({"container": "flatpak"}, False, None, "machine"),
        ({"container": "lxc"}, False, None, "container"),
        ({"KUBERNETES_SERVICE_HOST": "cluster"}, False, None, "container"),
        ({}, True, None, "container"),
        ({}, True, SimpleNamespace(kernel=1), "notebook"),
    ],
)
def test_the_environment_segment(app, monkeypatch, marker, variables, has_marker, shell, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    if has_marker:
        marker.touch()
    use_shell(monkeypatch, shell)
    assert app.visit().open_periods[0]["segments"] == {"environment": expected}


@pytest.mark.parametrize("consent", ["opt-in", "opt-out"])
@pytest.mark.parametrize(("verb", "saved"), [("agree", "in"), ("refuse", "out")])
def test_a_notebook_is_shown_the_question_once_and_answers_later(
    app, monkeypatch, capsys, consent, verb, saved
):
    use_shell(monkeypatch, SimpleNamespace(kernel=1))
    client = app.client(consent=consent)
    assert client.ask() == client.ask() == (consent == "opt-out")
    shown = capsys.readouterr().out
    assert shown.count("notes would send") == 1
    assert shown.endswith("it is on.\n" if consent == "opt-out" else "it is off.\n")
    assert client.status().consent == "unasked"
    exec(shown.split(f"To {verb}, run `")[1].split("`")[0])
    assert client.status().enabled == (saved == "in")
    capsys.readouterr()
    later = app.client(consent=consent)
    later.ask()
    assert (later.status().consent, capsys.readouterr().out) == (saved, "")


@pytest.mark.parametrize(("name", "word"), [("notes", "nope"), ("notes", False), ("other", "yes")])
def test_an_unclear_answer_changes_nothing(app, monkeypatch, name, word):
    use_shell(monkeypatch, SimpleNamespace(kernel=1))
    client = app.client(consent="opt-in")
    client.ask()
    with pytest.raises(ValueError, match=r"must be|has not asked"):
        hubbub.answer(name, word)
    assert client.status().consent == "unasked"
