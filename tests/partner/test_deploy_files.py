"""The files in deploy/partner run commands that exist, on the same store and port."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from hubbub_cli._commands.partner import command

FOLDER = Path(__file__).parents[2] / "deploy" / "partner"


def flags(words):
    _, name, *arguments = words
    return command.commands[name].make_context(name, arguments).params


def serving_line(name, monkeypatch):
    """Return the words of the command that serves, and set the variables that it runs with."""
    text = (FOLDER / name).read_text()
    if name == "compose.yaml":
        service = yaml.safe_load(text)["services"]["partner"]
        for variable in service["environment"].items():
            monkeypatch.setenv(*variable)
        return service["command"]
    if name == "kubernetes.yaml":
        [container] = next(yaml.safe_load_all(text))["spec"]["template"]["spec"]["containers"]
        for variable in container["env"]:
            monkeypatch.setenv(**variable)
        return container["args"]
    return re.search("^ExecStart=\\S+ (.*)", text, re.MULTILINE)[1].split()


@pytest.mark.parametrize("name", ["compose.yaml", "kubernetes.yaml", "hubbub-partner.service"])
def test_the_commands_agree(name, monkeypatch):
    init = re.search("partner init .*", (FOLDER / name).read_text())[0]
    init = flags(shlex.split(re.sub(r"\$?URL", "https://partner.example.org", init)))
    serve = flags(serving_line(name, monkeypatch))
    assert init["store"] == serve["store"] == flags(["partner", "remove", "todo"])["store"]
    assert "hubbub partner add MAKER" in (FOLDER / name).read_text()
    assert f":{serve['port']}}}" in (FOLDER / "Caddyfile").read_text()
