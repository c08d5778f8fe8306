"""CORS: pages of the allowed origins may send, and read the receipt."""

import pytest
from click.testing import CliRunner

from hubbub_cli._main import hubbub
from tests.support.intake import intake_on, upload

APP = "https://app.example.com"


async def preflight(intake, origin):
    headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
    async with intake.session.options(f"{intake.url}/v1/reports", headers=headers) as response:
        return response.status, response.headers.get("Access-Control-Allow-Origin")


async def test_by_default_no_origin_is_allowed(intake):
    assert await preflight(intake, APP) == (405, None)


@pytest.mark.parametrize("allowed", [APP, "*"])
async def test_an_allowed_origin_can_read_every_reply(tmp_path, allowed):
    async with intake_on(tmp_path, origins=[allowed]) as intake:
        assert await preflight(intake, APP) == (204, allowed)
        other = await preflight(intake, APP + ".example.org")
        assert other == ((204, "*") if allowed == "*" else (403, None))
        for body, status in ((upload(), 202), (b"junk", 400), (upload(plan=bytes(16)), 409)):
            assert (await intake.post(body, headers={"Origin": APP}))[0] == status
            assert intake.headers["Access-Control-Allow-Origin"] == allowed
            assert intake.headers["Access-Control-Expose-Headers"] == "Retry-After"
            assert "Access-Control-Allow-Credentials" not in intake.headers


def test_origins_are_spelled_as_a_browser_does():
    given = ["--allow-origin", "HTTPS://App.Example.com:443/,http://localhost:3000"]
    context = hubbub.get_command(None, "collector").make_context("", [*given, given[0], "*"])
    assert context.params["allow_origin"] == (APP, "http://localhost:3000", "*")


@pytest.mark.parametrize("text", ["app.example.com", f"{APP}/page", "https://*.example.com"])
def test_what_is_no_origin_is_refused(text):
    result = CliRunner().invoke(hubbub, ["collector", "--allow-origin", text])
    assert result.exit_code == 2 and "is no origin" in result.output
