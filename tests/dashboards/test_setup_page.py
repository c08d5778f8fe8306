"""The Set up page, in a browser."""

import os
import subprocess
import sys

from playwright.sync_api import expect

from tests.support.plans import plan_of
from tests.support.servers import serving


def test_the_lines_to_paste_make_the_first_upload_arrive(page, tmp_path):
    (tmp_path / "hubbub.lock").write_bytes(bytes(plan_of()))
    with serving(plan_of()) as server:
        page.goto(server.dashboard_url)
        expect(page.get_by_text("Waiting for the first upload")).to_be_visible()
        code = page.locator("pre", has_text="import hubbub").inner_text()
        assert server.collector_url in code
        env = {**os.environ, "CI": "", "DO_NOT_TRACK": "", "XDG_STATE_HOME": str(tmp_path)}
        (tmp_path / "trial.py").write_text(code)
        subprocess.run([sys.executable, tmp_path / "trial.py"], cwd="/", env=env, check=True)
        expect(page.get_by_text("The first upload has arrived")).to_be_visible()
        page.close()
