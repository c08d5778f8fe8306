"""An audit's steps: seal, choose what to count, seal afresh, count."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from hubbub import Plan, seal
from hubbub_analysis.planner import chance_drawn
from hubbub_lab.audit._bounds import Seen, loss_bound
from hubbub_lab.audit._findings import Audit, Finding, Observation
from hubbub_lab.audit._inputs import EXTREMES, Input, contrasting_inputs
from hubbub_lab.audit._patterns import CombinedPattern, Pattern, best_combined_pattern, best_pattern
from hubbub_lab.audit._sample import Sample

CONFIDENCE = 0.999  # that every bound of an audit holds
MAX_UPLOADS = 2_000_000
_USUAL_UPLOADS = 200_000
_UPLOADS_PER_ODDS = 100  # about twice what it takes for a refutation to be possible
_MOMENT = 1_800_000_000
# Honest inputs tie. Staying with the extremes lets all checks share the testing half.
_BONUS_FOR_EXTREMES = 0.5
_SUSPICIOUS = 0.1  # the risk of a bound that is enough to look again, though not to accuse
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
        self.sealed = 0

    def samples(
        self, of: Iterable[int], total: int, seconds: float = math.inf
    ) -> dict[int, Sample]:
        deadline = time.monotonic() + seconds
        bodies: dict[int, list[bytes]] = {at: [] for at in of}
        for _ in range(max(total // len(bodies), 1) if bodies else 0):
            for at, own in bodies.items():
                _, values, segments = self.inputs[at]
                own.append(seal(self._plan, values, segments, _MOMENT))
            self.sealed += len(bodies)
            self._advance(len(bodies))
            if time.monotonic() > deadline:
                break
        return {at: Sample(self._plan, own) for at, own in bodies.items()}


def enough_uploads(plan: Plan) -> int:
    """To see odds of 400 to 1 takes many times 400 reports, of a metric that few uploads carry."""
    losses = [_loss(plan, name) - math.log(chance_drawn(plan, name)) for name in plan.metrics]
    needed = round(_UPLOADS_PER_ODDS * math.exp(max(plan.epsilon, *losses)))
    return min(max(needed, _USUAL_UPLOADS), MAX_UPLOADS)


def _loss(plan: Plan, name: str) -> float:
    top, bottom = plan.metrics[name].mechanism.odds
    return math.log(top) - math.log(bottom)


def audit(
    plan: Plan, uploads: int, seconds: float, advance: Callable[[int], None] = lambda count: None
) -> Audit:
    """Seal about `uploads` uploads, or fewer where that would take longer than about `seconds`.

    A check that comes out suspicious is counted once more, on fresh uploads. The risk of a false
    alarm is divided among all checks and both counts. The clock only ever ends the choosing half,
    so the size of a test never depends on its outcome.
    """
    sealer = _Sealer(plan, advance)
    every = range(len(sealer.inputs))
    choosing = sealer.samples(every, uploads // 2, seconds / (2 + _SECOND_LOOK))
    half = sealer.sealed
    checks = _choose(plan, choosing)
    risk = (1 - CONFIDENCE) / len(checks) / 2
    testing = sealer.samples(_inputs_of(checks), half)
    findings = [_test(check, testing, sealer.inputs, risk) for check in checks]
    suspects = [at for at, finding in enumerate(findings) if _is_suspect(finding)]
    if not any(finding.broken for finding in findings):
        testing = sealer.samples(_inputs_of([checks[at] for at in suspects]), _SECOND_LOOK * half)
        for at in suspects:
            again = _test(checks[at], testing, sealer.inputs, risk)
            findings[at] = max(findings[at], again, key=lambda finding: finding.bound)
    *metrics, shape, whole = findings
    cut_short = half + len(every) <= uploads // 2
    return Audit(
        dict(zip(plan.metrics, metrics, strict=True)), shape, whole, sealer.sealed, cut_short
    )


def _choose(plan: Plan, samples: Mapping[int, Sample]) -> list[_Check]:
    """A check for each metric, then the shape, then the whole upload."""
    claims: dict[str | None, float] = {name: _loss(plan, name) for name in plan.metrics}
    claims[None] = 0.0
    by_part: dict[str | None, list[_Choice]] = {part: [] for part in claims}
    combined = []
    for pair in permutations(samples, 2):
        likelier, rarer = (samples[at] for at in pair)
        patterns = [pattern for part in claims if (pattern := best_pattern(part, likelier, rarer))]
        for pattern in patterns:
            by_part[pattern.part].append(_Choice(pattern, pair))
        if together := best_combined_pattern(patterns, likelier, rarer):
            combined.append(_Choice(together, pair))
    first = samples[EXTREMES[0]]
    checks = [
        _Check(claim, _best(by_part[part], claim), len(first.parts[part].uploads))
        for part, claim in claims.items()
    ]
    return [*checks, _Check(plan.epsilon, _best(combined, plan.epsilon), first.size)]


def _best(choices: Sequence[_Choice], claim: float) -> _Choice | None:
    def merit(choice: _Choice) -> float:
        preferred = set(choice.inputs) == set(EXTREMES) or choice.pattern.rough_bound > claim
        return choice.pattern.rough_bound + _BONUS_FOR_EXTREMES * preferred

    return max(choices, key=merit, default=None)


def _inputs_of(checks: Sequence[_Check]) -> list[int]:
    return sorted({at for check in checks if check.choice for at in check.choice.inputs})


def _test(
    check: _Check, samples: Mapping[int, Sample], inputs: Sequence[Input], risk: float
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
