"""An audit's steps: seal, choose what to count, seal afresh, count."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice, permutations
from typing import NamedTuple

from hubbub import Plan, seal
from hubbub_lab.audit._bounds import Seen, loss_bound
from hubbub_lab.audit._findings import Audit, Finding, Observation
from hubbub_lab.audit._inputs import EXTREMES, Input, contrasting_inputs, every_marks
from hubbub_lab.audit._lives import life_faults
from hubbub_lab.audit._noise import noise_findings
from hubbub_lab.audit._patterns import CombinedPattern, Pattern, best_combined_pattern, best_pattern
from hubbub_lab.audit._periods import period_faults, period_finding
from hubbub_lab.audit._releases import InvalidUpload
from hubbub_lab.audit._sample import UploadSample

CONFIDENCE = 0.999  # that every bound of an audit holds
MAX_UPLOADS = 2_000_000
_USUAL_UPLOADS = 200_000
_UPLOADS_PER_ODDS = 100  # about twice what it takes for a refutation to be possible
_MOMENT = 1_800_000_000
# With an honest plan many pairs of inputs do equally well. Preferring the two extremes lets all
# checks be tested on the same uploads.
_BONUS_FOR_EXTREMES = 0.5
_SUSPICIOUS = 0.1  # a check that would fail at this risk of a false alarm is repeated
_SECOND_LOOK = 2  # times the size of the first


class _Choice(NamedTuple):
    pattern: Pattern | CombinedPattern
    inputs: tuple[int, int]  # the likelier first


class _Check(NamedTuple):
    claim: float
    choice: _Choice | None
    among: int  # the uploads of one input that had its part, in the choosing half


class _Sealer:
    def __init__(self, plan: Plan, advance: Callable[[int], None]) -> None:
        self._plan, self._advance = plan, advance
        self.inputs = contrasting_inputs(plan)
        self.sealed = self.not_due = 0

    def samples(
        self, of: Iterable[int], total: int, seconds: float = math.inf
    ) -> dict[int, UploadSample]:
        deadline = time.monotonic() + seconds
        bodies: dict[int, list[bytes]] = {at: [] for at in of}
        rounds = max(total // len(bodies), 1) if bodies else 0
        for marks in islice(every_marks(self._plan), rounds):
            for at, own in bodies.items():
                _, values, segments = self.inputs[at]
                own.append(seal(self._plan, values, segments, _MOMENT, marks=marks))
            self.sealed += len(bodies)
            self._advance(len(bodies))
            if time.monotonic() > deadline:
                break
        samples = {at: UploadSample(self._plan, own) for at, own in bodies.items()}
        self.not_due += sum(sample.not_due for sample in samples.values())
        return samples


def enough_uploads(plan: Plan) -> int:
    """Return how many uploads an audit needs to be able to refute the plan's claims.

    To show odds of e**epsilon takes many times e**epsilon reports. A metric that is drawn with
    probability p needs 1 / p times as many uploads for that.
    """
    draws, position = plan.draws.values(), list(plan.metrics).index
    losses = [
        loss - math.log(sum(draw.chance(position(name)) for draw in draws))
        for name, loss in _losses(plan).items()
    ]
    whole = plan.cost(plan.metric_periods).epsilon
    needed = round(_UPLOADS_PER_ODDS * len(draws) * math.exp(max(whole, *losses)))
    return min(max(needed, _USUAL_UPLOADS), MAX_UPLOADS)


def _losses(plan: Plan) -> dict[str, float]:
    """Return the claimed epsilon of each metric that has reports. In secure mode it is 0, since one
    server's share of a report must tell nothing.
    """
    odds = {name: metric.mechanism.odds for name, metric in plan.metrics.items() if metric.sent}
    return {name: math.log(top) - math.log(bottom) for name, (top, bottom) in odds.items()}


def audit(
    plan: Plan, uploads: int, seconds: float, advance: Callable[[int], None] = lambda count: None
) -> Audit:
    """Seal about `uploads` uploads, or fewer where that would take longer than about `seconds`.

    A check that comes out suspicious is counted once more, on fresh uploads. The risk of a false
    alarm is divided among all checks and both counts. The clock only ever ends the choosing half,
    so the size of a test never depends on its outcome.
    """
    sealer = _Sealer(plan, advance)
    # The noise that is released, or else a whole followed period, takes half the time and risk.
    parts = 2 if plan.secure or plan.followed_periods else 1
    seconds, all_risk = seconds / parts, (1 - CONFIDENCE) / parts
    every = range(len(sealer.inputs))
    choosing = sealer.samples(every, uploads // 2, seconds / (2 + _SECOND_LOOK))
    half = sealer.sealed
    checks = _choose(plan, choosing)
    risk = all_risk / len(checks) / 2
    testing = sealer.samples(_inputs_of(checks), half)
    findings = [_test(check, testing, sealer.inputs, risk) for check in checks]
    suspects = [at for at, finding in enumerate(findings) if _is_suspect(finding)]
    if not any(finding.broken for finding in findings):
        testing = sealer.samples(_inputs_of([checks[at] for at in suspects]), _SECOND_LOOK * half)
        for at in suspects:
            again = _test(checks[at], testing, sealer.inputs, risk)
            findings[at] = max(findings[at], again, key=lambda finding: finding.bound)
    faults = life_faults(plan, sealer.inputs)
    faults += period_faults(plan) if plan.followed_periods else []
    has_tokens = plan.followed_periods and not plan.secure
    period = period_finding(plan, 2 * half, all_risk) if has_tokens else None
    if sealer.not_due:
        faults.append(f"{sealer.not_due:,} uploads carried more reports than were due.")
    try:
        noise = (
            noise_findings(plan, sealer.inputs, uploads, seconds, all_risk) if plan.secure else {}
        )
    except InvalidUpload as error:
        noise, faults = {}, [*faults, str(error)]
    found = iter(findings)
    return Audit(
        metrics={name: next(found) for name in _losses(plan)},
        shape=next(found),
        wholes={due: next(found) for due in plan.draws},
        period=period,
        faults=faults,
        noise=noise,
        uploads=sealer.sealed,
        cut_short=half + len(every) <= uploads // 2,
    )


def _choose(plan: Plan, samples: Mapping[int, UploadSample]) -> list[_Check]:
    """Choose a check for each metric, for an upload's shape, and for each set of due periods."""
    claims = dict[str | None, float]([*_losses(plan).items(), (None, 0.0)])
    by_part: dict[str | None, list[_Choice]] = {part: [] for part in claims}
    combined: list[list[_Choice]] = [[] for _ in plan.draws]
    for pair in permutations(samples, 2):
        likelier, rarer = (samples[at] for at in pair)
        patterns = [pattern for part in claims if (pattern := best_pattern(part, likelier, rarer))]
        for pattern in patterns:
            by_part[pattern.part].append(_Choice(pattern, pair))
        for at, choices in enumerate(combined):
            if together := best_combined_pattern(patterns, likelier, rarer, at):
                choices.append(_Choice(together, pair))
    first = samples[EXTREMES[0]]
    checks = [
        _Check(claim, _best(by_part[part], claim), len(first.parts[part].uploads))
        for part, claim in claims.items()
    ]
    for due, choices in zip(plan.draws, combined, strict=True):
        claim = plan.cost(due).epsilon
        checks.append(_Check(claim, _best(choices, claim), first.size // len(combined)))
    return checks


def _best(choices: Sequence[_Choice], claim: float) -> _Choice | None:
    def merit(choice: _Choice) -> float:
        preferred = set(choice.inputs) == set(EXTREMES) or choice.pattern.rough_bound > claim
        return choice.pattern.rough_bound + _BONUS_FOR_EXTREMES * preferred

    return max(choices, key=merit, default=None)


def _inputs_of(checks: Sequence[_Check]) -> list[int]:
    return sorted({at for check in checks if check.choice for at in check.choice.inputs})


def _test(
    check: _Check, samples: Mapping[int, UploadSample], inputs: Sequence[Input], risk: float
) -> Finding:
    if check.choice is None:
        return Finding(check.claim, 0.0, _ceiling(check.among, check.among, risk), None)
    pattern, (one, other) = check.choice
    likelier, rarer = pattern.seen(samples[one]), pattern.seen(samples[other])
    return Finding(
        check.claim,
        loss_bound(likelier, rarer, risk),
        _ceiling(likelier.among, rarer.among, risk),
        Observation(pattern.view, inputs[one].name, likelier, inputs[other].name, rarer),
    )


def _ceiling(among_likelier: int, among_rarer: int, risk: float) -> float:
    return loss_bound(Seen(among_likelier, among_likelier), Seen(0, among_rarer), risk)


def _is_suspect(finding: Finding) -> bool:
    observation = finding.observation
    if observation is None:
        return False
    return loss_bound(observation.likelier, observation.rarer, _SUSPICIOUS) > finding.claim
