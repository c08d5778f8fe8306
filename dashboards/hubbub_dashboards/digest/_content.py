"""What a digest says: devices, releases, what changed, and trouble."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import hubbub_aggregator as aggregator
from hubbub.core.periods import period_start
from hubbub_analysis.devices import Activity, Devices
from hubbub_analysis.query import groupings, iso_day
from hubbub_analysis.words import counted
from hubbub_dashboards import wording
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.changes import Found, Panel, panel_of
from hubbub_dashboards._pages.people import count_devices, is_over, latest_whole, when_of
from hubbub_dashboards._pages.ranges import between, periods_before
from hubbub_dashboards._pages.suggestions import Suggestion, over_time
from hubbub_dashboards._pages.view import View, view_of
from hubbub_dashboards._site import Site
from hubbub_dashboards.digest._text import Line, Quoted, Section
from hubbub_dashboards.digest._trouble import trouble_of
from hubbub_store import Store

_RELEASES_SHOWN = 4
_CHANGES_SHOWN = 5


async def digest_of(store: Store, app: str, now: float) -> list[Section]:
    """Sum up an app as of `now`. Raises `NotFound` for an unknown app."""
    with aggregator.sharing_reads():
        view = await view_of(Site(store, "", None, lambda: now, has_token=False), app)
        activity = await view.activity()
        title: Line = ["Hubbub digest for ", Quoted(app), f", {wording.day(iso_day(int(now)))}"]
        if not activity:
            sections = [Section(title, [["No upload has been counted yet."]])]
        else:
            sections = [Section(title, [*await _devices(view, activity), *await _adoption(view)])]
            sections += map(_changes, await _panels(view, activity))
        trouble = await trouble_of(view, activity)
        return [*sections, Section(["Health"], trouble or [["Nothing is wrong."]])]


async def _devices(view: View, activity: Sequence[Activity]) -> list[Line]:
    """Give the devices of the latest month, week and day, as far as the app counts them."""
    periods = groupings(view.period)[::-1] if view.counts_devices else []
    counts = [it for by in periods if (it := await count_devices(view, {}, by)).groups]
    if counts:
        return [
            *(_active(it, view.now) for it in counts),
            *([Quoted(it)] for it in counts[0].warnings),
        ]
    by = groupings(view.period)[0]
    whole = [each for each in activity if is_over(each.period[:10], by, view.now)]
    start = (whole or activity)[-1].period[:10]
    chosen = [each for each in activity if each.period.startswith(start)]
    uploads = counted(sum(each.uploads for each in chosen), "upload")
    late = " More may still arrive." * chosen[-1].provisional
    return [[f"{uploads} {when_of(start, by, view.now)}, one per device and {view.period}.{late}"]]


def _active(devices: Devices, now: float) -> Line:
    by, groups = devices.by, devices.groups
    latest = latest_whole(groups, by, now)
    text = (
        f"{counted(latest.active, 'device')} {when_of(latest.group, by, now)}, {latest.new:,} new"
    )
    text += " (provisional)" * latest.provisional
    if at := groups.index(latest):
        text += f"; {groups[at - 1].active:,} the {by} before"
    if by == "month" and groups[-1] is not latest:
        text += f"; {groups[-1].active:,} {when_of(groups[-1].group, by, now)}"
    return [text + "."]


async def _adoption(view: View) -> list[Line]:
    """Give the shares of the latest releases, in the last whole week if the app counts weeks."""
    by = "week" if "week" in groupings(view.period) else view.period
    found = await aggregator.adoption(view.site.store, view.app, [("by", by)], view.now)
    if not found.groups:
        return []
    latest = latest_whole(found.groups, by, view.now)
    # A release that has come out since then would otherwise go unmentioned.
    is_newer = found.groups[-1].releases.keys() - latest.releases.keys()
    lines = []
    for group in [latest, found.groups[-1]] if is_newer else [latest]:
        whom = counted(group.total, found.of.removesuffix("s"))
        line: list[str | Quoted] = [f"Releases, of {whom} {when_of(group.group, by, view.now)}"]
        used = [name for name in reversed(found.releases) if group.releases.get(name)]
        for at, name in enumerate(used[:_RELEASES_SHOWN]):
            share = wording.percent_of(group.releases[name], group.total)
            line += [", " if at else ": ", Quoted(name), f" {share}"]
        if older := sum(group.releases[name] for name in used[_RELEASES_SHOWN:]):
            line.append(f", older ones {wording.percent_of(older, group.total)}")
        lines.append([*line, "."])
    return list(lines)


async def _panels(view: View, activity: Sequence[Activity]) -> list[Panel]:
    """Make the overview's comparisons. Its dates are a week apart, which says nothing of a monthly
    metric, so for those compare the last two whole months.
    """
    monthly = {name: it for name, it in view.metrics.items() if it.period == "month"}
    others = {name: it for name, it in view.metrics.items() if name not in monthly}
    searches = [
        (view.metrics if "plan" in suggestion.parameters else others, suggestion)
        for suggestion in await over_time(view)
    ]
    end = period_start("month", view.now)
    start = periods_before("month", end, 1)
    ours, theirs = between(start, end), between(periods_before("month", start, 1), start)
    if activity[0].period < ours["from"]:
        title = " against ".join(wording.group(it["from"], "month") for it in (ours, theirs))
        searches.append((monthly, Suggestion(title, against(ours, theirs))))
    return [
        await panel_of(replace(view, metrics=metrics), suggestion)
        for metrics, suggestion in searches
        if metrics
    ]


def _changes(panel: Panel) -> Section:
    sides = panel.suggestion.parameters
    title: Line = [panel.suggestion.title]
    if "plan" in sides:
        title = ["release ", Quoted(sides["plan"]), " against ", Quoted(sides["baseline.plan"])]
    # Each metric's largest change comes before any metric's second.
    ranked = sorted(
        (each for found in panel.real for each in enumerate(_real_changes(found))),
        key=lambda each: each[0],
    )
    points = [line for _, line in ranked[:_CHANGES_SHOWN]]
    if more := len(ranked) - len(points) + sum(found.more for found in panel.real):
        points.append([f"The dashboard has {counted(more, 'more real change')}."])
    if not panel.compared:
        points.append(["No metric could be compared."])
    elif not panel.real:
        searched = counted(panel.compared, "metric")
        points.append([f"No change is sure in {searched}. Small ones can hide in the noise."])
    if panel.differing:
        differing = list(dict.fromkeys(found.metric for found in panel.differing))
        points.append(["Differs, but that may be who ran the app: ", Quoted(", ".join(differing))])
    if panel.compared and panel.skipped:
        skipped = [name for names in panel.skipped.values() for name in names]
        points.append(["Not compared: ", Quoted(", ".join(skipped))])
    points += (["Warning: ", Quoted(it)] for it in panel.warnings[:_CHANGES_SHOWN])
    return Section(["What changed, ", *title, " (provisional)" * panel.provisional], points)


def _real_changes(found: Found) -> Iterator[Line]:
    for row in found.largest:
        line: list[str | Quoted] = [Quoted(row.label)]
        if row.label != found.metric:
            line += [" in " if row.change.is_share else " of ", Quoted(found.metric)]
        for name in wording.filter_names(found.filters):
            line += [" with ", Quoted(name)]
        points = " points" * row.change.is_share
        among = ", in newcomers’ first sitting" * row.is_among_new
        yield [
            *line,
            f": {' → '.join(row.ends)}, {row.shown.value}{points} ({row.shown.interval}){among}.",
        ]
