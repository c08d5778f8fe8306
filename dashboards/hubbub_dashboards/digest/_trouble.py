"""What a digest says of Health: only what a maker may have to act on."""

from collections import Counter
from collections.abc import Sequence

from hubbub.core.periods import DAY, period_end, period_start
from hubbub_analysis.devices import Activity
from hubbub_analysis.query import day_start, iso_day
from hubbub_analysis.words import counted
from hubbub_collector import Reason
from hubbub_dashboards import wording
from hubbub_dashboards._health import Health, health
from hubbub_dashboards._pages.health import explain
from hubbub_dashboards._pages.view import View
from hubbub_dashboards.digest._text import Line, Quoted

_RECENT = 7 * DAY
_SLOW_SECONDS = 60
_JUNK = (Reason.MALFORMED, Reason.TOO_LARGE)  # a public port always gets some


async def trouble_of(view: View, activity: Sequence[Activity]) -> list[Line]:
    """List what is wrong with the server, or with the uploads of the app of `view`."""
    state = await health(view.site.store, view.now)
    lines: list[Line] = []
    if state.refusal:
        lines.append(["Uploads are being refused: ", _message(state.refusal)])
    if state.lag_seconds > _SLOW_SECONDS:
        lag = wording.duration(state.lag_seconds)
        lines.append([f"Counting is {lag} behind. Check that `hubbub aggregator` is running."])
    if activity and _is_silent(view, last_day := activity[-1].period[:10]):
        period = "day" if view.period == "hour" else view.period
        lines.append([f"Nothing is counted after the uploads {wording.during(last_day, period)}."])
    lines += (["Warning: ", _message(text)] for text in state.warnings)
    for each in state.pending:
        if each.app == view.app and each.stuck:
            lines.append(["Secure uploads are held up: ", _message(each.why)])
    return lines + _rejections(state, view)


def _is_silent(view: View, last_day: str) -> bool:
    """Say whether two whole periods, and at least two days, have passed without an upload.

    One period is not enough, since an upload may be sent only after its period has ended.
    """
    period = "day" if view.period == "hour" else view.period
    start = period_start(period, day_start(last_day))
    return period_end(period, period_end(period, period_end(period, start))) <= view.now


def _rejections(state: Health, view: View) -> list[Line]:
    since = view.now - _RECENT
    ignored = list(_JUNK)
    if all(it.published or it.last_at.timestamp() < since for it in state.unknown_plans):
        ignored.append(Reason.UNKNOWN_PLAN)
    counts = Counter[tuple[str, str | None]]()
    for each in state.rejections:
        is_recent = each.day > iso_day(int(since))
        if is_recent and each.app in (view.app, None) and each.reason not in ignored:
            counts[each.reason, each.app] += each.uploads
    lines: list[Line] = []
    for (reason, app), uploads in counts.most_common():
        said = explain(reason)
        refused = counted(uploads, "upload") + ("" if app else ", of this app or another,")
        fix = " Publish that lock." * (reason == Reason.UNKNOWN_PLAN)
        lines.append([f"{said.title}: {refused} refused in 7 days. {said.advice}{fix}"])
    return lines


def _message(text: str) -> Quoted:
    """Quote a server's message, which may repeat a partner's words, without its own code spans."""
    return Quoted(text.replace("`", '"'))
