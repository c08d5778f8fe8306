"""Each life yields the uploads that its file lists, and a real collector accepts them."""

import json
import random
import secrets

import msgpack
import pytest

import hubbub
from hubbub.core.marks import Marks
from hubbub.core.periods import DAY
from hubbub.core.rule import events
from hubbub.core.seal import Upload, draw_first_check_in
from hubbub.testing import Clock, FakeClient
from tests.support.intake import NOW, intake_on, reply
from tests.vectors import second_client
from tests.vectors.files import LIVES, UPLOAD_ID, lock_from, read, seconds, uploads_of
from tests.vectors.fill import fill
from tests.vectors.players import ClientPlayer, RulePlayer

each_life = pytest.mark.parametrize("path", LIVES, ids=lambda path: path.stem)


def plans_of(life):
    return {name: hubbub.Plan(json.dumps(lock_from(each))) for name, each in life["locks"].items()}


class World:
    """The clock, the random source and the collector of one life. It notes what the device does,
    and asserts nothing meanwhile, since a client would swallow the error.
    """

    def __init__(self, life, monkeypatch):
        self.clock = Clock(0)
        self.turn = life.get("turn", 0)
        self.collector = "accepts"
        self.sealed, self.delivered = [], []
        self._names = {plan: name for name, plan in plans_of(life).items()}
        self._given = iter([upload["draws"] for upload in uploads_of(life)])
        self._openings = (each["opening_draws"] for each in uploads_of(life) if _opens(each))
        self._opened = []  # the draws of each first check-in that is yet to be sealed
        self._real_seal = Upload.seal
        monkeypatch.setattr(events, "_draw_at_random", self._open)
        monkeypatch.setattr(Upload, "seal", lambda upload: self._seal(upload, monkeypatch))

    def post(self, bodies):
        if self.collector != "is down":
            self.delivered += [body.hex() for body in bodies]
        return self.collector

    def _open(self, plan, marks):
        below, draws = _replaying(next(self._openings, []))
        self._opened.append(draws)
        return draw_first_check_in(plan, marks, below)

    def _seal(self, upload, monkeypatch):
        below, draws = _replaying(next(self._given, []))
        with monkeypatch.context() as patch:
            patch.setattr(secrets, "randbelow", below)
            patch.setattr(secrets, "token_bytes", lambda length: UPLOAD_ID)
            body = self._real_seal(upload)
        usual = vars(Marks(()))
        marks = {name: each for name, each in vars(upload.marks).items() if each != usual[name]}
        metrics, reports = upload.plan.metrics, msgpack.unpackb(body, strict_map_key=False)[5]
        self.sealed.append(
            {
                "period": upload.start,
                "lock": self._names[upload.plan],
                "segments": upload.segments,
                "marks": marks,
                "covers": {name: metrics[name].shown(held) for name, held in upload.held.items()},
                "draws": draws,
                "reports": {str(index): report.hex() for index, report in reports.items()},
                "body": body.hex(),
            }
        )
        if upload.check_in and upload.check_in.number == 1:
            self.sealed[-1]["opening_draws"] = self._opened.pop(0)
        return body


def _opens(upload):
    return "opening_draws" in upload


def _replaying(listed):
    """Return a `below` that gives the listed values, and the list in which it notes each draw."""
    given, draws = iter(listed), []

    def below(bound):
        draws.append([bound, int(next(given, (0, 0))[1]) % bound])
        return draws[-1][1]

    return below, draws


def as_observed(upload):
    """Return an upload from a life's file in the types that `World` notes."""
    marks = {name: set(v) if isinstance(v, list) else v for name, v in upload["marks"].items()}
    draws = [[int(bound), int(value)] for bound, value in upload["draws"]]
    return {**upload, "period": seconds(upload["period"]), "marks": marks, "draws": draws}


def name_of(upload):
    """Return what `delivers` calls an upload: its period, and the number of a later check-in."""
    number = upload["marks"].get("check_in")
    return f"{upload['period']} #{number}" if number else upload["period"]


def play(life, world, player):
    plans, bodies = plans_of(life), {}
    for number, event in enumerate(life["events"]):
        world.sealed, world.delivered = [], []
        if "at" in event:
            world.clock.now = seconds(event["at"])
        if event["do"] == "collector":
            world.collector = event["now"]
        elif event["do"] == "begin":
            player.begin(plans[event["lock"]], event.get("segments", {}))
        elif event["do"] == "record":
            player.record(event["metric"], event["value"])
        else:
            getattr(player, event["do"])()
        seals, where = event.get("seals", []), f"event {number}: {event['do']}"
        assert world.sealed == [as_observed(upload) for upload in seals], where
        bodies |= {name_of(upload): upload["body"] for upload in seals}
        usual = [] if world.collector == "is down" else [upload["body"] for upload in seals]
        listed = [bodies[name] for name in event["delivers"]] if "delivers" in event else usual
        assert world.delivered == listed, where


@each_life
@pytest.mark.parametrize("fraction", [0, 1], ids=["shortest delays", "longest delays"])
def test_on_the_pure_rule(path, fraction, monkeypatch):
    life = read(path)
    world = World(life, monkeypatch)
    play(life, world, RulePlayer(world, life["consent"], fraction))


@each_life
def test_under_format_3(path, monkeypatch):
    life = read(path)
    life["locks"] = {name: {**each, "as_format_3": True} for name, each in life["locks"].items()}
    world = World(fill(life), monkeypatch)
    play(life, world, RulePlayer(world, life["consent"], 0.5))


@each_life
def test_on_the_fake_client(path, monkeypatch):
    life = read(path)
    world = World(life, monkeypatch)
    play(life, world, ClientPlayer(world, life["consent"], monkeypatch))


@each_life
def test_the_bytes_are_those_of_the_second_client(path):
    assert fill(read(path)) == read(path)


@each_life
async def test_a_collector_accepts_each_upload(path, tmp_path):
    life = read(path)
    plans = plans_of(life)
    for number, upload in enumerate(uploads_of(life)):
        start, folder = seconds(upload["period"]), tmp_path / str(number)
        folder.mkdir()
        async with intake_on(folder, plans[upload["lock"]], clock=lambda at=start: at) as intake:
            assert await intake.post(bytes.fromhex(upload["body"])) == (202, reply(accepted=1))


@pytest.mark.parametrize("name", ["early", "monthly", "weekly", "joint"])
async def test_the_second_client_marks_a_random_life_as_the_sdk_does(name, tmp_path):
    source, clock = random.Random(name), Clock(NOW - 34 * DAY)
    locks = [lock_from({"from": name, "with": {"/label": label}}) for label in "ab"]
    plans = [hubbub.Plan(json.dumps(lock)) for lock in locks]
    second, client, bodies = second_client.Device(), FakeClient(plans[0], clock=clock), []
    release = 0
    while clock() < NOW:
        client.restart(plans[release])
        client.close()
        arguments = clock(), {}, source.randbytes(16), source.randrange
        bodies += filter(None, [second.run(locks[release], *arguments)])
        clock.advance(days=source.choice([0, 1, 1, 2, 5]))
        release ^= source.random() < 0.25

    def periods_and_marks(uploads):
        return [msgpack.unpackb(body, strict_map_key=False)[3::3] for body in uploads]

    assert periods_and_marks(bodies) == periods_and_marks(client.uploads)
    async with intake_on(tmp_path, *plans) as intake:
        assert await intake.post(b"".join(bodies)) == (202, reply(accepted=len(bodies)))
