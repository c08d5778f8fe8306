"""`record_usage` does nothing while the client is off, except to check a strict app's call."""

import pytest


@pytest.mark.parametrize(("consent", "env"), [("opt-in", {}), ("opt-out", {"DO_NOT_TRACK": "1"})])
def test_the_parser_is_not_even_read(app, consent, env):
    code = f"""
        telemetry = client(consent={consent!r}, strict=False)
        telemetry.record_usage("no parser")
        print(telemetry.status().last_error, "hubbub.usage" in sys.modules)
    """
    assert app.run(code, **env) == "None False"


def test_a_strict_client_still_raises(app):
    with pytest.raises(ValueError, match="argparse parser or a Click command"):
        app.client(consent="opt-in", strict=True).record_usage("no parser")
