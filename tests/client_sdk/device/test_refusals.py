"""A no holds whatever else is broken, and a yes holds only on the terms that it was given on."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

import hubbub
from hubbub._device.folder import Folder
from hubbub.core.periods import DAY
from tests.support.apps import AS_ANOTHER_USER, MONDAY, candid_plan, people_plan
from tests.support.plans import PARTNER, SECURE, plan_of

OPTED_OUT = "the user opted out"
FLAG = '[metrics.crashed]\ntype = "flag"\n'


def flag_plan(top="epsilon = 1", end="", app="notes", **options):
    return plan_of(f'app = "{app}"\n{top}\n{FLAG}{end}', **options)


@pytest.mark.parametrize("state_dir", ["given", None])
@pytest.mark.parametrize("mended", ["in place", "elsewhere", "with a new url", "as a Plan"])
@pytest.mark.parametrize("lock", [None, b"{"])
def test_an_opt_out_holds_though_the_lock_was_broken(app, collector, lock, mended, state_dir):
    options = {"state_dir": state_dir and app.state, "strict": False}
    folder = Path(app.visit(("last", "sync"), **options).state_dir)
    app.lock.unlink() if lock is None else app.lock.write_bytes(lock)
    client = app.client(**options)
    assert client.opt_out() is True
    assert client.status().consent == "out"
    if mended == "elsewhere":
        app.lock = app.lock.parent / "home" / app.lock.name
    app.ship(candid_plan())
    app.url += "/v2" * (mended == "with a new url")
    app.lock = candid_plan() if mended == "as a Plan" else app.lock
    app.clock.advance(days=1)
    assert app.client(**options).status().off_because == OPTED_OUT
    assert (collector.requests, list(folder.glob("*values"))) == ([], [])
    app.url += "/v3"  # by now it is saved under the app's own name
    app.lock = candid_plan()
    assert app.client(**options).status().off_because == OPTED_OUT


def test_an_opt_in_undoes_an_opt_out_that_a_broken_lock_saved(app):
    app.lock.write_bytes(b"")
    app.client(strict=False).opt_out()
    app.ship(candid_plan())
    app.client().opt_in()
    assert app.visit(("last", "sync")).recorded == {"last": "sync"}


@pytest.mark.parametrize(
    "mistake",
    [{"url": "?"}, {"consent": "yes"}, {"segments": 3}, {"exit_timeout": "1"}, {"clock": None}],
    ids=str,
)
def test_an_opt_out_holds_despite_any_wrong_argument(app, mistake):
    app.visit(("last", "sync"))
    assert app.client(strict=False, **mistake).opt_out() is True
    assert app.client().status().off_because == OPTED_OUT
    assert "notes@values" not in app.files()


def test_an_opt_out_that_can_not_be_saved_says_so_and_holds_in_its_run(app, monkeypatch):
    client = app.client(state_dir=app.lock / "state", ephemeral=True)
    assert client.opt_out() is False
    assert "could not be saved" in client.status().last_error
    assert (client.status().consent, client.flush()) == ("out", False)
    monkeypatch.setenv("HOME", str(app.lock))
    assert app.client(state_dir=None, ephemeral=True).opt_out() is False


@pytest.mark.parametrize("ephemeral", [False, True])
@pytest.mark.parametrize("closed", ["", "home", "home/.local/state/hubbub/notes"])
def test_an_answer_that_can_not_be_read_counts_as_a_no(app, collector, closed, ephemeral):
    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        app.lock, home = Path(shutil.copy(app.lock, top)), Path(top, "users", "home")
        home.mkdir(parents=True)
        app.run("client(state_dir=None).opt_out()", HOME=str(home))
        for path in home.parent.rglob("*"):
            path.chmod(0o777)
        Path(top, "users", closed).chmod(0)
        code = f"""
    telemetry = client(state_dir=None, ephemeral={ephemeral})
    telemetry.flush(30)
    print(telemetry.status().should_ask, telemetry.status().off_because)"""
        said = app.run(AS_ANOTHER_USER + code, HOME=str(home))
    assert said.startswith("False") and "Permission denied" in said
    assert collector.requests == []


def test_an_ephemeral_opt_out_erases_what_earlier_runs_left(app, collector):
    collector.reply = "hang up"
    app.visit()
    app.clock.advance(days=1)
    app.visit(("last", "sync"))
    assert app.client(ephemeral=True).opt_out() is True
    assert sorted(app.files()) == ["notes@mutex", "notes@opted-out", "notes@state"]
    assert b'"body"' not in app.files()["notes@state"]


def test_an_opt_out_erases_raw_values_though_the_folder_is_locked(app, monkeypatch):
    monkeypatch.setattr("hubbub._device.worker.LONG_WAIT", 0)
    app.visit(("last", "sync"))
    with Folder(str(app.state), "notes").locked(1):
        app.visit(("last", "export"), exit_timeout=0)
        assert app.client().opt_out() is True
    assert not [name for name in app.files() if "values" in name or "spill" in name]
    assert app.visit().open_periods == []


AGREED = 'epsilon = 1\nlifetime_epsilon = 1000\nrecipient = "Acme"'
OS = '[segments]\nos = ["linux", "macos"]'


@pytest.mark.parametrize(
    ("top", "end", "reason"),
    [
        (AGREED.replace("= 1\n", "= 2\n"), OS, "year rises"),
        (AGREED.replace("= 1000", "= 1001"), OS, "for life"),
        (AGREED.replace("lifetime_epsilon = 1000", ""), OS, "for life"),
        (AGREED.replace("Acme", "Other"), OS, "no longer goes to Acme"),
        (AGREED + '\nsend = "early"', OS, "when a first run ended"),
        (AGREED, OS + '\ngpu = ["yes"]', "whether gpu is yes"),
        (AGREED, OS + SECURE, "Example Foundation"),
        (AGREED, OS, None),
        (AGREED, OS + '\n[metrics.synced]\ntype = "flag"', None),
        (AGREED.replace("= 1\n", "= 0.5\n"), "", None),
    ],
)
@pytest.mark.parametrize("consent", ["opt-in", "opt-out"])
def test_wider_terms_ask_again_and_no_others_do(app, collector, consent, top, end, reason):
    app.ship(flag_plan(AGREED, OS))
    app.client(consent=consent).opt_in()
    app.close()
    app.ship(flag_plan(top, end))
    app.clock.advance(days=1)
    client = app.client(consent=consent)
    status = client.status()
    assert (status.enabled, status.should_ask) == (reason is None, reason is not None)
    if reason:
        assert reason in status.off_because
        assert (status.consent, client.flush(), collector.requests) == ("unasked", False, [])
        client.opt_in()
    assert client.flush(30)
    # Monday's upload was meant for Acme.
    assert collector.periods() == [MONDAY, MONDAY + DAY]["Other" in top :]


def test_a_spent_lifetime_is_not_revived_by_a_wider_plan(app, collector):
    app.ship(flag_plan("epsilon = 1\nlifetime_epsilon = 1"))
    client = app.client(consent="opt-in")
    client.opt_in()
    client.flush(30)
    app.close()
    app.ship(flag_plan("epsilon = 20"))
    app.clock.advance(days=1)
    client = app.client(consent="opt-in")
    assert (client.flush(), client.status().should_ask) == (False, True)
    assert collector.periods() == [MONDAY]


def test_another_partner_asks_again(app):
    app.ship(flag_plan(end=SECURE))
    app.client().opt_in()
    app.ship(flag_plan(end=SECURE, partner={**PARTNER, "public_key": "09" + "00" * 31}))
    assert app.client().status().should_ask


@pytest.mark.parametrize("damage", [b"?", b"00000000\n{}"])
def test_a_yes_whose_terms_are_damaged_asks_again(app, damage):
    app.client().opt_in()
    (app.state / "notes@opted-in").write_bytes(damage)
    status = app.client().status()
    assert (status.enabled, status.should_ask) == (False, True)


@pytest.mark.parametrize(
    ("ran", "shipped", "asks"),
    [(1, [2], True), (2, [1, 2], False), (None, [2, 1, 2], False), (None, [1, 2], True)],
)
def test_a_first_releases_yes_takes_the_terms_of_the_last_plan_or_the_next(app, ran, shipped, asks):
    if ran:
        app.ship(flag_plan(f"epsilon = {ran}"))
        app.visit()
    Folder(str(app.state), "notes").mark("opted-in")
    for epsilon in shipped:
        app.ship(flag_plan(f"epsilon = {epsilon}"))
        app.clock.advance(days=1)
        status = app.client(consent="opt-in").status()
        app.close()
    assert (status.should_ask, status.consent) == (asks, "unasked" if asks else "in")


def renamed(name, *formerly):
    return flag_plan(f"epsilon = 1\nformerly = {list(formerly)}", app=name)


@pytest.mark.parametrize("shared", [False, True])
def test_a_no_and_a_yes_outlast_a_new_name(app, shared):
    options = {"state_dir": app.state if shared else None}
    app.ship(flag_plan())
    app.client(**options).opt_out()
    app.ship(renamed("jot", "notes"))
    assert app.client(**options).status().off_because == OPTED_OUT
    app.ship(flag_plan(app="jot"))  # once it has run, the former name may be dropped
    assert app.client(**options).status().off_because == OPTED_OUT
    app.client(**options).opt_in()
    app.ship(renamed("pad", "jot"))
    assert app.visit(consent="opt-in", **options).consent == "in"
    app.ship(flag_plan(app="pad"))
    assert app.client(consent="opt-in", **options).status().enabled
    app.ship(flag_plan("epsilon = 2", app="pad"))
    assert app.client(consent="opt-in", **options).status().should_ask


def test_a_no_under_the_new_name_stops_the_old_release_too(app):
    app.ship(flag_plan())
    app.visit(("crashed",))
    app.ship(renamed("jot", "notes"))
    app.client(ephemeral=True).opt_out()
    assert "notes@values" not in app.files()
    app.ship(flag_plan())
    assert app.client().status().off_because == OPTED_OUT


@pytest.mark.parametrize("order", [1, -1])
def test_the_ledger_outlasts_new_names_and_counts_once(app, collector, order):
    for plan in (flag_plan(), renamed("jot", "notes"), renamed("pad", *["notes", "jot"][::order])):
        app.ship(plan)
        for days in (0, 1):  # the first is the day that the former name has sealed
            app.clock.advance(days=days)
            app.client().flush(30)
            app.close()
    assert collector.periods() == [MONDAY + day * DAY for day in range(4)]
    assert app.visit().epsilon_spent == 4


def test_a_renamed_device_is_not_new_and_sends_what_waited(app, collector):
    collector.reply = "hang up"
    app.ship(people_plan())
    app.visit()
    collector.reply = None
    app.clock.advance(days=14)
    top = 'epsilon = 4\nsend = "early"\ncount_devices = true\nformerly = ["notes"]'
    app.ship(flag_plan(top, app="jot"))
    assert app.visit().waiting == []
    assert [(marks.new, marks.age) for marks in collector.marks()] == [(True, "0"), (False, "1")]


def test_a_former_names_damaged_ledger_closes_the_period(app, collector):
    app.ship(flag_plan())
    app.client().flush(30)
    (app.state / "notes@state").write_bytes(b"?")
    client = hubbub.Client(
        renamed("jot", "notes"), app.url, consent="opt-out", state_dir=app.state, clock=app.clock
    )
    client.flush(30)
    assert (len(collector.requests), client.status().ledger_damaged) == (1, True)
    client.close()
