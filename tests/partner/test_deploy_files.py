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


def serving_line(name):
    text = (FOLDER / name).read_text()
    if name == "compose.yaml":
        return yaml.safe_load(text)["services"]["partner"]["command"]
    if name == "kubernetes.yaml":
        return next(yaml.safe_load_all(text))["spec"]["template"]["spec"]["containers"][0]["args"]
    return re.search("^ExecStart=\\S+ (.*)", text, re.MULTILINE)[1].split()


@pytest.mark.parametrize("name", ["compose.yaml", "kubernetes.yaml", "hubbub-partner.service"])
def test_init_and_serve_agree(name):
    init = re.search("partner init .*", (FOLDER / name).read_text())[0]
    init = flags(shlex.split(re.sub(r"\$?URL", "https://partner.example.org", init)))
    serve = flags(serving_line(name))
    assert init["store"] == serve["store"]
    assert f":{serve['port']}}}" in (FOLDER / "Caddyfile").read_text()
