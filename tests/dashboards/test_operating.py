"""What the pages tell an operator while real servers meet trouble, and the commands they print."""

import shlex
import subprocess
import time
from datetime import UTC, datetime
from functools import partial

import trustme

import hubbub
from hubbub.core.marks import plain_marks
from hubbub.core.periods import DAY
from hubbub.exchange.pairing import Pairing
from tests.support.clocks import NOW, ON_FIXED_DATE, SteppingClock
from tests.support.dashboards import get, look
from tests.support.nginx import tls_proxy
from tests.support.plans import NOTES, PEOPLE, SECURE, plan_of
from tests.support.programs import free_port
from tests.support.servers import HUBBUB, Server, environment, post, serving, wait_until

UPLOADS = 120


def run(line, folder, **env):
    """Run a `hubbub` command as it is written, and return what it prints."""
    program, *arguments = shlex.split(line)
    assert program == "hubbub"
    done = subprocess.run(
        [*HUBBUB, *arguments],
        cwd=folder,
        env=environment(**ON_FIXED_DATE | env),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def command_on(page, start):
    return next(text for text in page.texts("main code, main pre") if text.startswith(start))


def page_once(url, words):
    """Return the page as soon as it says `words`."""
    deadline = time.monotonic() + 90
    while words not in (page := look(url)).text():
        assert time.monotonic() < deadline, page.text()
        time.sleep(0.2)
    return page


def send(server, plan, count=1, at=NOW):
    sealed = (hubbub.seal(plan, {}, at=at, marks=plain_marks(plan)) for _ in range(count))
    return post(server, b"".join(sealed))[0]


def test_a_partner_behind_tls_is_away_then_untrusted_then_reveals(tmp_path):
    public, inner, authority = free_port(), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    trusting = ON_FIXED_DATE | {"SSL_CERT_FILE": str(tmp_path / "ca.pem")}
    run(f"hubbub partner init --name Example --url https://127.0.0.1:{public}", tmp_path)
    pairing = tmp_path / "pairing.json"
    plan = plan_of(PEOPLE + SECURE, partner=Pairing.load(pairing).public())
    with (
        Server("partner", "serve", "--port", inner, cwd=tmp_path, env=ON_FIXED_DATE),
        serving(plan, env=trusting) as server,
    ):
        health, app = (f"{server.dashboard_url}/{path}" for path in ("health", "apps/notes"))
        assert send(server, plan, UPLOADS) == 202
        start = command_on(page_once(health, "No aggregator with a pairing"), "hubbub aggregator")
        with Server(*shlex.split(start)[1:], cwd=tmp_path, env=trusting):
            tiles = page_once(health, "nothing answers at that").pairs(".stat", "dt", "dd")
            assert tiles["Waiting to be counted"] == "120 120 for the partner, held up"
            setup = look(f"{app}/setup")
            assert setup.text(".arrival").startswith("Uploads arrive, but are held up")
            assert setup.texts(".arrival .good") == []
            for url in (app, f"{app}/metrics/features", f"{app}/metrics/features/compare"):
                assert "120 secure uploads can’t be revealed for now" in look(url).text()

            stranger = trustme.CA().issue_cert("127.0.0.1")
            with tls_proxy(tmp_path / "stranger", public, inner, stranger):
                page_once(health, "its TLS certificate is not trusted")
            with tls_proxy(tmp_path / "proxy", public, inner, authority.issue_cert("127.0.0.1")):
                page_once(health, "0 to verify, 120 to reveal")
                page = page_once(health, "daily metrics is at 2026-12-18 00:15 UTC")
                assert "monthly metrics is at 2027-01-08 00:15 UTC" in page.text()
                cards = look(app).pairs("[data-metric]", "h3", ".lead")
                assert cards["crashed"].endswith("reveal is on 18 Dec 2026, at 00:15 UTC.")
                assert cards["features"].endswith("reveal is on 8 Jan 2027, at 00:15 UTC.")
                assert "will count" not in cards["features"]
                assert "Revealed 120" in run(
                    command_on(page, "hubbub reveal"), tmp_path, **trusting
                )
        answer = get(f"{server.dashboard_url}/v1/apps/notes/metrics/features").json()
        assert (answer["uploads"], answer["pending"], answer["lost"]) == (UPLOADS, 0, 0)


def test_once_a_partner_has_lost_its_store_no_page_promises_a_reveal(tmp_path):
    port, pairing = free_port(), tmp_path / "pairing.json"
    run(f"hubbub partner init --name Example --url http://127.0.0.1:{port}", tmp_path)
    plan = plan_of(PEOPLE + SECURE, partner=Pairing.load(pairing).public())
    partner = partial(Server, "partner", "serve", "--port", port, cwd=tmp_path, env=ON_FIXED_DATE)
    with serving(plan, args=["--pairing", pairing], env=ON_FIXED_DATE) as server:
        metric = f"{server.dashboard_url}/apps/notes/metrics/features"
        with partner():
            send(server, plan)  # a partner notices its loss only if it has revealed something
            run(f"hubbub reveal notes --pairing pairing.json --store {server.store}", tmp_path)
            send(server, plan, UPLOADS)
            assert "never" not in page_once(metric, "The next reveal is on").text()
        (tmp_path / "partner.db").unlink()
        with partner():
            send(server, plan, 5)
            page = page_once(metric, "some of them may never be revealed")
            assert "5 uploads of the 126 accepted can never be revealed" in page.text()
            assert "will count" not in page.text()


def test_a_clock_that_steps_ahead_and_back_loses_nothing_and_misdates_nothing(tmp_path):
    plan, unknown, clock = plan_of(), plan_of(label="2.0"), SteppingClock(tmp_path)
    with serving(plan, env=clock.env) as server:
        health, app = (f"{server.dashboard_url}/{path}" for path in ("health", "apps/notes"))
        assert send(server, plan, 3) == 202
        page_once(f"{app}/setup", "3 uploads have arrived")

        clock.set_ahead(60 * DAY)
        assert send(server, plan, 2) == 202, "they are not too old, whatever the clock says"
        assert send(server, unknown) == 409
        page_once(health, "Unknown plan")
        confirm = command_on(page_once(health, "clock says 2027-02-15"), "hubbub clock")

        clock.set_ahead(0)
        page = wait_until(lambda: "clock says" not in (it := look(health)).text() and it)
        tiles = page.pairs(".stat", "dt", "dd")
        assert tiles["Refused"] == "1 in 35 days; the last while a server’s clock was ahead"
        assert tiles["Accepted"].startswith("5 ")
        assert "Feb 2027" not in tiles["Accepted"] + page.text(".reasons")
        assert "refused" not in page_once(f"{app}/setup", "5 uploads have arrived").text()
        assert "refused" not in look(f"{app}/metrics/crashed").text()
        today = f"{datetime.fromtimestamp(NOW, UTC):%Y-%m-%d}"
        assert today in run(confirm, tmp_path)


def test_an_unknown_plan_is_blamed_on_no_app_and_the_commands_shown_mend_it(tmp_path):
    other = plan_of(NOTES.replace("notes", "other", 1))
    (tmp_path / "hubbub.lock").write_bytes(bytes(other))
    with serving(plan_of(), env=ON_FIXED_DATE) as server:
        setup = f"{server.dashboard_url}/apps/notes/setup"
        assert (send(server, plan_of()), send(server, other)) == (202, 409)
        page_once(setup, "The first upload has arrived")
        page = page_once(setup, "An upload of this app or another was refused")
        assert page.text(".arrival:has(.good) strong") == "The first upload has arrived"
        digest = run(command_on(page, "hubbub describe"), tmp_path).strip()
        assert digest == page.soup.select_one("#unnamed code[title]")["title"]
        run(command_on(page, "hubbub publish"), tmp_path)
        assert "refused" not in look(setup).text()


def test_the_commands_that_welcome_a_maker_run_as_written(tmp_path):
    with serving(env=ON_FIXED_DATE) as server:
        for line in look(server.dashboard_url).texts("pre"):
            run(line, tmp_path)
        assert look(server.dashboard_url).text("h1").startswith("Set up ")
