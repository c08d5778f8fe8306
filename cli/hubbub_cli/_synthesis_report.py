"""What `hubbub synthesize` prints: what the rows can and can't tell."""

from collections.abc import Iterator

from hubbub_analysis.words import listed
from hubbub_cli._columns import columns, paragraph
from hubbub_lab.synthesis import AppEstimates, MeasuredVariables, PredictionScores


def model_lines(estimates: AppEstimates, measured: MeasuredVariables) -> list[str]:
    """Return the lines that say which relations the synthetic rows keep, and what they lack."""
    lines = paragraph(
        f"They are drawn from a model of the estimates of {estimates.plan.app}. None is a real "
        "device, and more rows are no more exact."
    )
    if relations := list(_relations(estimates, measured)):
        lines += ["", "Relations that were measured:"]
        lines += [line for each in relations for line in paragraph(each, "  ")]
        lines.append("All others are assumed absent, beyond what follows from these.")
    else:
        lines += ["", "No relation was measured, so all are assumed absent. Add a joint for one."]
    notes = [line for note in _notes(estimates, measured) for line in paragraph(note)]
    return [*lines, "", *notes] if notes else lines


def _relations(estimates: AppEstimates, measured: MeasuredVariables) -> Iterator[str]:
    column = {variable.name: variable.column for variable in measured.variables}
    by_segment: dict[str, list[str]] = {}
    for *others, last in measured.relations:
        if last in estimates.plan.segments:
            by_segment.setdefault(last, []).extend(column[name] for name in others)
        else:
            yield " with ".join([*others, last])
    for segment, names in by_segment.items():
        yield f"{segment} with each of: {', '.join(dict.fromkeys(names))}"


def _notes(estimates: AppEstimates, measured: MeasuredVariables) -> Iterator[str]:
    metrics, variables = estimates.plan.metrics, measured.variables
    written = {variable.column for variable in variables}
    missing = [
        name
        for name, answer in estimates.answers.items()
        if (answer.suppressed if metrics[name].parts else name not in written)
    ]
    if missing:
        yield f"Left out, with too few reports or nothing to say of one device: {listed(missing)}."
    for name, metric in metrics.items():
        kept = sum(each.column == name and each.item is not None for each in variables)
        if 0 < kept < len(metric.items):
            yield f"{name}: {len(metric.items) - kept:,} rare or unmeasured items are left out."
    if numbers := [variable.name for variable in variables if variable.is_number]:
        yield f"Only the mean is measured, and the spread is made up, for: {listed(numbers)}."
    if len({metrics[name].period for name in written & metrics.keys()}) > 1:
        yield "The metrics differ in period, so a row's columns describe different spans of time."
    for name, answer in estimates.answers.items():
        yield from (f"Warning: {name}: {warning}" for warning in answer.warnings)


def score_lines(target: str, scores: PredictionScores) -> list[str]:
    """Return the table that compares training on synthetic devices with training on real ones."""
    rows = [
        ["Trained on", "AUC"],
        ["the synthetic devices", f"{scores.synthetic:.3f}"],
        [f"{scores.trained:,} other real devices", f"{scores.real:.3f}"],
    ]
    return [
        "",
        *paragraph(f"Predicting {target} for {scores.tested:,} real devices, where 0.5 is chance:"),
        *columns(rows),
        "These scores come from the real rows, and are not private.",
    ]
