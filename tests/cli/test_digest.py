"""`hubbub digest`."""

import asyncio
import json
import re
import time

import pytest
from click.testing import CliRunner

from hubbub.core.periods import DAY, period_start
from hubbub.core.seal import hold_values
from hubbub_aggregator import publish
from hubbub_cli._main import hubbub
from hubbub_collector import UNKNOWN_PLAN_TOPIC
from hubbub_lab.devices import Record, SimulatedDevice
from hubbub_store import Note, opened
from tests.support.clocks import NOW, on_fixed_date
from tests.support.filling import fill
from tests.support.plans import PEOPLE, plan_of
from tests.support.receivers import receiver

NAMES = ["@channel <!here> <@U1>", "`\n# [a](https://evil.example) &lt;", "plain"]
PICK = f'app = "picky"\nepsilon = 8\n[metrics.pick]\ntype = "choice"\nitems = {json.dumps(NAMES)}'
SECRET_PATH = "/hooks/s3cr3t"


def picks():
    """Everyone picks one odd name on the older release, and the other on the newer."""
    for label, name, days_ago in (("1.0", NAMES[0], 2), ("2.0 @all", NAMES[1], 1)):
        yield from [(plan_of(PICK, label), {"pick": name}, {}, NOW - days_ago * DAY)] * 300


def people():
    """30 devices are new on 8 November, and 20 of them come back on 8 and 16 December."""
    plan = plan_of(PEOPLE, "1.0")
    for at in range(30):
        days_ago = (39, 9, 1) if at < 20 else (39,)
        records = [
            Record(NOW - it * DAY, {"os": "linux"}, hold_values(plan, {})) for it in days_ago
        ]
        yield from SimulatedDevice().use(plan, records)


@pytest.fixture
def digest(tmp_path):
    path = str(tmp_path / "hubbub.db")

    def change(step):
        async def run():
            async with opened(path) as store:
                await step(store)

        asyncio.run(run())

    def run(*words, status=0):
        words = ["digest", *words, "--store", path]
        result = CliRunner().invoke(hubbub, words, env={"HUBBUB_WEBHOOK": None})
        assert result.exit_code == status, result.output
        return result.output

    run.change = change
    with on_fixed_date():
        change(lambda store: fill(store, [*picks(), *people()]))
        yield run


def test_it_gives_the_latest_whole_periods(digest):
    assert digest("notes").splitlines()[:5] == [
        "**Hubbub digest for `notes`, 17 Dec 2026**",
        "- 30 devices in November 2026, 30 new; 20 so far in December 2026.",
        "- 20 devices in the week of 7 Dec 2026, 0 new (provisional); 0 the week before.",
        "- 20 devices on 16 Dec 2026, 0 new (provisional); 0 the day before.",
        "- Releases, of 20 devices in the week of 7 Dec 2026: `1.0` 100%.",
    ]
    assert digest("notes").endswith("**Health**\n- Nothing is wrong.\n")
    assert "- 300 uploads on 16 Dec 2026" in digest("picky")


def test_a_monthly_metric_is_compared_between_whole_months(digest):
    plan = plan_of('send = "early"\n' + PICK.replace("picky", "monthly") + '\nperiod = "month"')

    def visits():
        for days_ago, name in ((70, NAMES[0]), (40, "plain")):
            records = [Record(NOW - days_ago * DAY, {}, hold_values(plan, {"pick": name}))]
            for _ in range(300):
                yield from SimulatedDevice().use(plan, records)

    digest.change(lambda store: fill(store, visits()))
    _, changes, _ = digest("monthly").split("\n\n")
    assert changes.startswith("**What changed, November 2026 against October 2026**")
    assert re.search(r"- `plain` in `pick`: .*, \+\d", changes)


def test_an_app_without_uploads_and_an_unknown_one(digest):
    digest.change(lambda store: publish(store, plan_of(PICK.replace("picky", "idle"))))
    assert "No upload has been counted yet." in digest("idle")
    assert "Known: idle, notes, picky" in digest("other", status=1)


def test_it_tells_of_trouble_but_not_of_junk_or_of_another_apps(digest, monkeypatch):
    async def refuse(store):
        counts = {("", "unknown_plan"): 40, ("", "malformed"): 5, ("picky", "invalid"): 6}
        await store.count_rejections(period_start("day", NOW), counts)
        await store.note([Note(UNKNOWN_PLAN_TOPIC + "ab", "", NOW, 40, late.digest.hex())])

    late = plan_of(PEOPLE, "1.1")
    digest.change(refuse)
    (trouble,) = digest("notes").partition("**Health**\n")[2].splitlines()
    assert trouble.startswith("- Unknown plan: 40 uploads")
    assert "Does not fit its plan: 6 uploads" in digest("picky")
    digest.change(lambda store: publish(store, late))
    assert "Nothing is wrong." in digest("notes")
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: NOW + 3 * DAY)
        assert "Nothing is counted after the uploads on 16 Dec 2026." in digest("notes")


def test_names_stay_text(digest):
    with receiver() as (url, received):
        printed = digest("picky", "--webhook", url + SECRET_PATH)
    ((path, body),) = received
    assert path == SECRET_PATH
    assert "- `@channel <!here> <@U1>` in `pick`: " in printed
    assert "⟨U+0060⟩⟨U+000A⟩# [a](https://evil.example) &lt;` in `pick`: " in printed
    for text in (printed, body["text"]):
        assert not re.search(r"[@\[#]|evil", re.sub("`[^`\n]*`", "", text))
    assert not re.search(r"[<>]|@\w|://|evil\.example", body["text"])
    assert "@channel &lt;!here&gt;" in body["text"].replace("\u200b", "")
    assert "&amp;lt;" in body["text"]


@pytest.mark.parametrize("status", [302, 404, 500])
def test_a_failed_post_fails_and_keeps_the_address_secret(digest, status):
    with receiver(status, f"no_service at {SECRET_PATH}") as (url, received):
        printed = digest("notes", "--webhook", url + SECRET_PATH, status=1)
    assert f"The digest was not posted. 127.0.0.1 replied {status}" in printed
    assert "s3cr3t" not in printed
    assert len(received) == 1
