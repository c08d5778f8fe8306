"""Two ways to play a life: on the pure rule, and on `FakeClient`. Each has a method for each event.

A player is given a `world`, which has the `clock`, the device's `turn`, and the collector that
`post` reaches.
"""

from hubbub import testing
from hubbub._device import files, notes
from hubbub._device.environment import MemoryFolders
from hubbub._device.folder import DamagedError
from hubbub._device.post import Reply
from hubbub.core.periods import period_end, period_number, period_start
from hubbub.core.rule import events
from hubbub.core.rule.history import History
from hubbub.core.rule.ledger import Ledger
from hubbub.core.rule.state import State
from hubbub.core.rule.values import Values
from hubbub.core.seal import segment_indexes
from hubbub.core.terms import Terms


class RulePlayer:
    """Drives `core.rule`. `fraction`, from 0 to 1, stands for every random delay."""

    def __init__(self, world, consent, fraction):
        self._world = world
        self._fraction = fraction
        self._state, self._values = State(History(), turn=world.turn), Values()
        self._needs_yes, self._has_no, self._yeses = consent == "opt-in", False, []
        self._run = None
        self._killed_in = set()

    def begin(self, plan, segments):
        self._run = events.Run(plan, segment_indexes(plan, segments), self._world.clock())
        self._run.set_delay(self._fraction)
        self._run.overdue = self._killed_in
        self.tick()

    def tick(self):
        self._seal_and_send(events.due_now)

    def record(self, name, value):
        if self._is_on():
            plan, now = self._run.plan, self._world.clock()
            metric = plan.metrics[name]
            events.record(self._state, self._values, plan, metric, metric.hold(value), now)

    def flush(self):
        self._seal_and_send(events.due_at_flush, at_once=True)

    def end(self):
        self._seal_and_send(events.due_at_exit)

    def kill(self):
        self._killed_in = {period.key for period in self._state.open if period.early}

    def opt_in(self):
        if not self._is_on():
            self._run.began = self._world.clock()
        self._has_no, self._yeses = False, Terms.of(self._run.plan).added_to(self._yeses)
        self.tick()

    def opt_out(self):
        self._has_no, self._yeses = True, []
        events.opt_out(self._state)
        self._values = Values()

    def lose_values(self):
        self._values = Values()

    def damage_state(self):
        kind, now = self._run.plan.period, self._world.clock()
        self._state, self._values = State(History(new=False), turn=self._world.turn), Values()
        self._state.ledger = Ledger.after_loss(period_end(kind, period_start(kind, now)))
        self._state.spending.lost_in = period_number("month", now)

    def _is_on(self):
        if self._yeses:
            return Terms.of(self._run.plan).objection(self._yeses) is None
        return not (self._has_no or self._needs_yes)

    def _seal_and_send(self, due, at_once=False):
        if not self._is_on():
            return
        state, now = self._state, self._world.clock()
        events.tick(state, self._run, now)
        for upload in events.seal(state, self._values, due(state, self._run, now), now):
            events.queue(state, upload, upload.seal())
        batch = state.outbox.batch(now)
        if batch and (at_once or state.outbox.due_at(now) <= now):
            state.outbox.expect_failure(now, self._fraction)
            answer = self._world.post([bytes.fromhex(upload["body"]) for upload in batch])
            state.outbox.settle([] if answer == "is down" else batch, None, now)
            if answer == "accepts":
                events.confirm(state)


class ClientPlayer:
    """Makes a new `FakeClient` for each run, all on one state folder in memory."""

    def __init__(self, world, consent, monkeypatch):
        self._options = {"consent": consent, "clock": world.clock}
        self._monkeypatch = monkeypatch
        self._client = None
        folders = MemoryFolders()

        def post(inbox, uploads):
            answer = world.post(uploads)
            done = [] if answer == "is down" else list(range(len(uploads)))
            return Reply(done, None if answer == "accepts" else answer, counted=answer == "accepts")

        monkeypatch.setattr(files, "random_number", lambda: world.turn)
        monkeypatch.setattr(testing, "MemoryFolders", lambda: folders)
        monkeypatch.setattr(testing._Inbox, "post", post)

    def begin(self, plan, segments):
        # Each run is another process, which is how it tells that an earlier run was killed.
        self._monkeypatch.setattr(notes, "_THIS_PROCESS", notes._THIS_PROCESS + "0")
        self._client = testing.FakeClient(plan, segments=segments, **self._options)

    def tick(self):
        self._client.advance()

    def record(self, name, value):
        self._client.record(name, value)

    def flush(self):
        self._client.flush()

    def end(self):
        self._client.close()

    def kill(self):
        self._client._worker.save()  # as the timer does each second
        self._client._worker.stop("the run was killed")

    def opt_in(self):
        self._client.opt_in()

    def opt_out(self):
        self._client.opt_out()

    def lose_values(self):
        self._client._worker.device.files.folder.remove("values")

    def damage_state(self):
        self._monkeypatch.setattr(files.Files, "state", _damaged_until_commit(self._client))


def _damaged_until_commit(client):
    """Return a `Files.state` that finds the present state damaged. Memory has no checksums."""
    real, damaged = files.Files.state, client._worker.device.files.folder.read("state")

    def state(self):
        if self.folder.read("state") == damaged:
            raise DamagedError("the state is damaged")
        return real(self)

    return state
