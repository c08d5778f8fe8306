"""The client that an app embeds. It checks arguments and keeps errors from the app."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from importlib.resources.abc import Traversable
    from ssl import SSLContext
    from typing import Any, Literal

    from hubbub._device.consent import Consent
    from hubbub._device.environment import Folders
    from hubbub._device.status import Status
    from hubbub._device.storage import StoredDevice
    from hubbub._device.timing import Timed
    from hubbub._device.worker import Worker
    from hubbub._plan import Plan
    from hubbub.core.metrics.base import Metric
    from hubbub.core.metrics.listed import MetricWithItems
    from hubbub.core.rule.events import Run

_LONGEST_TIMEOUT = 3600


class Client:
    """Records values, and once a period seals them and sends them in the background.

    Nothing raises or prints; `status()` tells what went wrong. With `strict`, the app's own
    mistakes raise, also while the client is off. Any method may be called from any thread.
    """

    _worker: Worker | None = None
    _veto: str | None  # why no opt-in can turn this client on
    _last_mistake: str | None
    _has_folder: bool  # in which an answer can be saved
    _asked: bool

    def __init__(
        self,
        plan: Plan | str | os.PathLike[str] | Traversable,
        url: str,
        *,
        consent: Literal["opt-in", "opt-out"],
        segments: Mapping[str, str] | None = None,
        state_dir: str | os.PathLike[str] | None = None,
        exit_timeout: float = 0.5,
        detach: bool | None = None,
        ephemeral: bool = False,
        count_ci: bool = False,
        strict: bool = False,
        ssl_context: SSLContext | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._set_up({name: given for name, given in locals().items() if name != "self"})

    def record(self, metric: str, value: object = True) -> None:
        """Note a value in memory: an item or several, a number, a text, or nothing for a flag."""
        try:
            definition = self._metrics[metric]
            self._add(definition, definition.hold(value))
        except Exception as error:
            self._record_what_fits(metric, value, error)

    def record_usage(
        self,
        parser: object,
        argv: Sequence[str] | None = None,
        *,
        commands: str = "commands",
        flags: str = "flags",
    ) -> None:
        """Record which commands and flags of an argparse parser, a Click command or a Typer app
        this run's command line names, never their values, in the sets that are called `commands`
        and `flags`. What the schema leaves out is no mistake, be it an item or one of those sets.
        No command or callback runs. While the client is off, only a strict one reads the parser.
        """
        try:
            if self._off_because() and not self._options["strict"]:
                return
            from hubbub.usage import is_flag, used

            for name in {commands, flags} - {"commands", "flags"}:
                self._listing(name)
            for item in used(parser, sys.argv[1:] if argv is None else argv):
                name = flags if is_flag(item) else commands
                if name in self._metrics and self._listing(name).item(item):
                    self.record(name, item)
        except Exception as error:
            self._mistake(error)

    def record_crashes(self, metric: str = "crashed", types: str | None = None) -> None:
        """From now on, record the flag `metric` when an uncaught exception ends a thread or the
        app. The traceback and the exit status stay as they were.

        `types` names a set that takes the exception's class, if the set lists it. A message or a
        frame is never looked at.
        """
        try:
            from hubbub._device.crashes import listed_name, watch

            self._metric(metric, "flag")
            listed = self._listing(types).items if types else ()
        except Exception as error:
            return self._mistake(error)

        def record(kind: type) -> None:
            self.record(metric)
            if types and (name := listed_name(kind, listed)):
                self.record(types, name)

        watch(record)

    def timed(self, metric: str) -> Timed:
        """Return a context manager and decorator that records its code's milliseconds."""
        from hubbub._device.timing import Timed

        return Timed(lambda milliseconds: self.record(metric, milliseconds))

    def flush(self, timeout: float = 5.0) -> bool:
        """Seal the current period now and send it. Later records in it wait for the next upload
        if the plan sends early, and otherwise are dropped.

        Returns whether nothing is left to send. The collector sees when this is called, so never
        call it because of something that the user did.
        """
        try:
            _check_timeout("timeout", timeout)
        except ValueError as error:
            self._mistake(error)
            return False
        return self._worker is not None and self._worker.flush(timeout)

    def close(self) -> None:
        """End this run: save, send what is then due, and stop. It runs at exit by itself."""
        self._veto = self._veto or "the client is closed"
        if self._worker:
            self._worker.close()

    def opt_in(self) -> None:
        """Remember that the user agrees to this plan's terms, and start. `DO_NOT_TRACK` overrules
        it, and so does a run that no person made.
        """
        if self._worker and self._veto is None:
            self._worker.opt_in()

    def opt_out(self) -> bool:
        """Remember that the user refuses, stop, and delete all but the ledger. Sends nothing.

        Returns whether the answer was saved. If not, it holds for this client alone.
        """
        saved = False
        try:
            if self._consent:
                self._consent.withdraw()
                saved = self._has_folder
        except (OSError, ValueError) as error:
            self._last_mistake = f"the opt-out could not be saved: {error}"
        if self._worker:
            self._worker.opt_out()
        return saved

    def ask(self, refuse: str | None = None, *, timeout: float = 60, terminal: bool = True) -> bool:
        """Ask for consent, if the user has yet to answer and is at a terminal. `refuse` is the
        command that turns telemetry off later. Returns whether telemetry is on.

        Without an answer in `timeout` seconds, none is saved and this run sends nothing. In a
        notebook this prints the question and returns at once, and `hubbub.answer` takes the answer.
        A library passes `terminal=False`, to ask in notebooks only.
        """
        from hubbub._device.surroundings import is_notebook
        from hubbub._device.terminal import is_at_terminal

        try:
            _check_timeout("timeout", timeout)
        except ValueError as error:
            self._mistake(error)
            timeout = 60
        can_ask = is_notebook() or (terminal and is_at_terminal())
        if not self._asked and can_ask and self._should_ask():
            self._asked = True
            self._show_question(refuse) if is_notebook() else self._prompt(refuse, timeout)
        return self._off_because() is None

    def command(self, word: str | None = None) -> str:
        """Do `on`, `off`, `status` or `show` for the app's own telemetry command, and return the
        text to print. No word is `status`, and any other gets the list of words.
        """
        word = "status" if word is None else str(word).strip().lower()
        if word == "off":
            if self.opt_out():
                return "Telemetry is off. Nothing more is recorded or sent."
            cause = self.status().last_error or "no state folder"
            advice = "Set DO_NOT_TRACK=1 to keep it off."
            return f"Telemetry is off for this run only: {cause}.\n{advice}"
        if word == "on":
            self.opt_in()
        elif word == "show":
            collected = f"{self._plan.describe()}\n\n" if self._plan else ""
            return f"{collected}{self.status()}"
        elif word != "status":
            return "Say on, off, status, or show for what is collected and recorded."
        return self.status().summary()

    def status(self, delta: float = 1e-6) -> Status:
        """Return what is recorded, waiting and spent. Print it for a person, or read its fields."""
        from hubbub._device.status import status_of

        if not isinstance(delta, (int, float)) or not 0 <= delta < 1:
            self._mistake(ValueError("delta must be at least 0 and below 1, like 1e-6"))
            delta = 0
        return status_of(
            self._worker,
            delta,
            self._last_mistake,
            consent=self._consent.standing()[0] if self._consent else "unasked",
            should_ask=self._should_ask(),
            off_because=self._off_because(),
            other_segments=dict(self._other_segments),
        )

    def __copy__(self) -> Client:
        return self

    def __deepcopy__(self, memo: object) -> Client:
        return self

    def __getstate__(self) -> tuple[dict[str, Any], str | None]:
        """In another process it is the same device, unless it keeps its ledger in this one."""
        alone = "an ephemeral client is off in another process"
        return self._options, self._veto or (alone if self._options["ephemeral"] else None)

    def __setstate__(self, state: tuple[dict[str, Any], str | None]) -> None:
        self._set_up(*state)

    def __del__(self) -> None:
        if self._worker:
            self._worker.abandon()

    def _set_up(self, options: dict[str, Any], veto: str | None = None) -> None:
        self._options = options
        self._veto = veto
        self._plan: Plan | None = None
        self._metrics: dict[str, Metric] = {}
        self._add: Callable[[Metric, object], None] = lambda metric, held: None
        self._consent: Consent | None = None
        self._last_mistake = None
        self._other_segments: dict[str, str | None] = {}
        self._has_folder = self._asked = False
        try:
            self._start(self._make_device())
        except Exception as error:
            self._mistake(error)
            self._veto = self._last_mistake

    def _make_device(self) -> StoredDevice:
        """Set up in such an order that an opt-out can be saved, whatever fails next."""
        # Here, so that `import hubbub` stays cheap.
        from hubbub._device.consent import Consent
        from hubbub._device.storage import StoredDevice
        from hubbub._plan import Plan

        options, folders = self._options, self._folders()
        plan, ephemeral = options["plan"], options["ephemeral"]
        nameless = folders.without_name(None if isinstance(plan, Plan) else plan, options["url"])
        self._consent = Consent(nameless[0], None, nameless[1:])
        plan = self._plan = options["plan"] = plan if isinstance(plan, Plan) else Plan.load(plan)
        self._metrics = plan.metrics
        former_folders = [folders.of_app(name) for name in plan.formerly]
        self._consent = Consent(
            folders.of_app(plan.app),
            plan,
            [*former_folders, *nameless],
            needs_opt_in=options["consent"] != "opt-out",
            ephemeral=ephemeral,
        )
        segments = self._segment_indexes(plan, options["segments"] or {})
        run = self._make_run(plan, segments)
        return StoredDevice(run, self._consent, options["clock"], former_folders, ephemeral)

    def _make_run(self, plan: Plan, segments: list[int]) -> Run:
        from hubbub.core.rule.events import Run

        return Run(plan, segments)

    def _start(self, device: StoredDevice) -> None:
        from hubbub._device.environment import missing_libraries
        from hubbub.core.endpoint import endpoint

        options = self._options
        self._worker = self._make_worker(device)
        self._add = device.buffer.add
        # Checked last, so that an opt-out erases what is on disk despite these mistakes.
        self._worker.uploader.endpoint = endpoint(
            options["url"], needs_tls=bool(device.plan.secure)
        )
        if options["consent"] not in ("opt-in", "opt-out"):
            raise ValueError('consent must be "opt-in" or "opt-out"')
        _check_timeout("exit_timeout", options["exit_timeout"])
        if lack := missing_libraries(device.plan):
            raise ValueError(lack)
        if self._veto is None:
            self._worker.start()

    def _folders(self) -> Folders:
        from hubbub._device.environment import Folders, MemoryFolders, veto

        self._veto = self._veto or veto(self._options["count_ci"])
        try:
            folders = Folders(self._options["state_dir"])
        except OSError as error:
            # A folder that is out of bounds may hold an opt-out.
            if not (self._options["ephemeral"] and isinstance(error, FileNotFoundError)):
                self._veto = self._last_mistake = str(error)
            return MemoryFolders()
        self._has_folder = True
        return folders

    def _make_worker(self, device: StoredDevice) -> Worker:
        from hubbub._device.uploader import Uploader
        from hubbub._device.worker import Worker

        uploader = Uploader(device, ssl_context=self._options["ssl_context"])
        detach = None if self._options["detach"] is None else bool(self._options["detach"])
        return Worker(uploader, self._options["exit_timeout"], detach)

    def _segment_indexes(self, plan: Plan, given: Mapping[str, str]) -> list[int]:
        from hubbub._device.environment import automatic_segment
        from hubbub.core.seal import segment_indexes
        from hubbub.core.segments import listed_value

        segments = {**{name: automatic_segment(name) for name in plan.auto_segments}, **given}
        for name, values in plan.segments.items():
            value = segments.get(name)
            if listed_value(values, value) is None:
                self._other_segments[name] = value if value is None else f"{value!s:.80}"
        try:
            return segment_indexes(plan, segments)
        except ValueError as error:
            self._mistake(error)
            return segment_indexes(plan, {k: v for k, v in segments.items() if k in plan.segments})

    def _prompt(self, refuse: str | None, timeout: float) -> None:
        from hubbub._device.dialog import answer_to, hide_traceback

        if self._worker and self._plan and self._consent:
            try:
                with self._worker.asking():
                    answer = answer_to(self._plan, self._consent, refuse, timeout)
                    if answer is not None:
                        self.opt_in() if answer else self.opt_out()
            except KeyboardInterrupt as interrupt:
                hide_traceback(interrupt)
                raise

    def _show_question(self, refuse: str | None) -> None:
        from hubbub._device.notebook import show_question

        if self._plan and self._consent:
            show_question(self._plan, self._consent, refuse, self.command)

    def _metric(self, name: str, *types: str) -> Metric:
        """Return the metric that the app names, or raise ValueError unless it has such a type."""
        if not self._metrics:  # the broken lock is the mistake to report
            raise ValueError(self._last_mistake)
        if name not in self._metrics or self._metrics[name].type not in types:
            raise ValueError(f"the plan has no {' or '.join(types)} named {name!r:.80}")
        return self._metrics[name]

    def _listing(self, name: str) -> MetricWithItems:
        return self._metric(name, "set", "choice")  # type: ignore[return-value]

    def _should_ask(self) -> bool:
        return self._veto is None and self._consent is not None and self._consent.should_ask()

    def _off_because(self) -> str | None:
        if self._veto or not self._worker:
            return self._veto
        # Another process may have opted out, which this one's timer has yet to notice.
        return self._worker.device.consent.standing()[1] or self._worker.off_because

    def _mistake(self, error: Exception) -> None:
        if self._options["strict"]:
            raise error from None
        # Any other exception may be a recorded object's own, whose text could raise in turn.
        ours = type(error).__module__ in ("builtins", "hubbub.core.fields")
        plain = ours and all(type(part) in (str, int) for part in error.args)
        self._last_mistake = str(error) if plain else type(error).__name__

    def _record_what_fits(self, name: object, value: object, error: Exception) -> None:
        metric = self._metrics.get(name) if type(name) is str else None
        if metric is None:
            if self._metrics:  # otherwise the broken lock is the mistake to report
                shown = f"{name!r:.80}" if type(name) is str else f"named by {type(name)}"
                known = ", ".join(self._metrics)
                self._mistake(ValueError(f"the plan has no metric {shown}; it has {known}"))
            return
        self._mistake(error)
        try:
            if (held := metric.salvage(value)) is not None:
                self._add(metric, held)
        except Exception as second:
            self._mistake(second)


def _check_timeout(name: str, seconds: float) -> None:
    if not isinstance(seconds, (int, float)) or not 0 <= seconds <= _LONGEST_TIMEOUT:
        raise ValueError(f"{name} must be from 0 to {_LONGEST_TIMEOUT} seconds")
