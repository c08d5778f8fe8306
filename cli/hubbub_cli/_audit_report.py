"""What `hubbub audit` prints."""

import math

from hubbub import Plan
from hubbub.core.draws import in_order
from hubbub_cli._columns import columns, paragraph
from hubbub_lab.audit import CONFIDENCE, MAX_UPLOADS, Audit, Finding, NoiseFinding


def audit_lines(plan: Plan, result: Audit) -> list[str]:
    """Return the tables of claimed and measured privacy loss, and of noise in secure mode."""
    lines = [f"Sealed {result.uploads:,} uploads of {plan.app}.", ""]
    if plan.secure:
        lines += [*paragraph("The maker's share of an upload must tell nothing by itself."), ""]
    rows = [["Privacy loss of", "Claimed", "At least", ""]]
    for name, finding in _findings(result).items():
        bound = math.floor(100 * finding.bound) / 100
        rows.append([name, f"{finding.claim:.2f}", f"{bound:.2f}", _verdict(finding)])
    lines += columns(rows)
    if result.noise:
        about = (
            f"Epsilon {plan.epsilon:g} rests on the noise that a partner adds to each sum, and on "
            "how far one device can move that sum. A partner that ran here released:"
        )
        lines += ["", *paragraph(about), "", *_noise_table(result.noise)]
    if not result.faults:
        lines += [
            "",
            "Devices with different values uploaded at the same times, with the same marks.",
        ]
    return [*lines, "", f"The bounds hold together with {CONFIDENCE:.1%} confidence."]


def all_clear(result: Audit, uploads: int) -> list[str]:
    """Return the closing lines of an audit that found no leak, with advice if it was too small."""
    lines = ["No leak was found. An audit can show a leak, but not that there is none."]
    if all(each.refutable for each in result.findings):
        return lines
    if result.cut_short:
        fix = "Raise --seconds."
    elif uploads < MAX_UPLOADS:
        fix = "Raise --uploads."
    else:
        fix = "Audit the schema at a lower epsilon, which runs the same code."
    return [*lines, f"Where uploads were too few, no result could have broken the claim. {fix}"]


def proofs(result: Audit) -> list[str]:
    """Return a sentence of evidence for each claim that the audit showed to be false."""
    return [
        *(_proof(name, each) for name, each in _findings(result).items() if each.broken),
        *(_noise_proof(name, each) for name, each in result.noise.items() if each.broken),
        *result.faults,
    ]


def _findings(result: Audit) -> dict[str, Finding]:
    def whole(due: frozenset[str]) -> str:
        periods = " and ".join(in_order(due)) or "nothing"
        return f"(whole upload, {periods} due)" if len(result.wholes) > 1 else "(whole upload)"

    wholes = {whole(due): finding for due, finding in result.wholes.items()}
    period = {"(all check-ins of a period)": result.period} if result.period else {}
    return {**result.metrics, "(shape of an upload)": result.shape, **wholes, **period}


def _noise_table(findings: dict[str, NoiseFinding]) -> list[str]:
    rows = [["Noise of", "Claimed", "Measured", "At most", "Draws", "Moved", "Allowed", ""]]
    for name, each in findings.items():
        noise = (f"{scale:,.2f}" for scale in (each.claim, each.measured, each.high))
        moved = (f"{distance:,.2f}" for distance in (each.distance, each.claimed_distance))
        rows.append([name, *noise, f"{each.draws:,}", *moved, _verdict(each)])
    return columns(rows)


def _verdict(finding: Finding | NoiseFinding) -> str:
    return "BROKEN" if finding.broken else "ok" if finding.refutable else "too few uploads"


def _proof(name: str, finding: Finding) -> str:
    assert finding.observation is not None
    view, one, likelier, other, rarer = finding.observation
    return (
        f"{name}: a pattern in {view} showed in {likelier.times:,} of {likelier.among:,} uploads "
        f"with {one}, and in {rarer.times:,} of {rarer.among:,} with {other}."
    )


def _noise_proof(name: str, finding: NoiseFinding) -> str:
    if finding.distance > finding.claimed_distance:
        return (
            f"{name}: one device moved the sum by {finding.distance:,.4g}, and the noise is for "
            f"{finding.claimed_distance:,.4g}."
        )
    if finding.high < finding.claim:
        return f"{name}: the noise is at most {finding.high:,.4g}, and not {finding.claim:,.4g}."
    return f"{name}: the noise is not as claimed: {finding.flaw}."
