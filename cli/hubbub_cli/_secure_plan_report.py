"""What `hubbub plan` prints about privacy in secure mode."""

import math

from hubbub import Plan
from hubbub.core.describe import rounded_up
from hubbub.core.secure.trust import Secure
from hubbub_analysis.alternatives import split_costs
from hubbub_analysis.schema import Schema
from hubbub_cli._columns import columns, paragraph
from hubbub_cli._plan_report import year_in_words

_MUCH_WIDER = 1.5  # how many times as wide all splits must make a margin, to be worth a word


def secure_privacy_lines(plan: Plan, secure: Secure) -> list[str]:
    """Return the lines that name a plan's partner, and say what a year and an upload cost."""
    partner = secure.partner
    key_page = f"{partner.url.rstrip('/')}/keys/{partner.fingerprint.replace(' ', '')}"
    life = plan.lifetime_epsilon
    stops = f" It stops before its total would pass {life:g}." if life else ""
    lines = paragraph(
        f"{year_in_words(plan)} A device answers in every period in which it runs.{stops}"
    )
    lines += paragraph(
        f"Secure mode, with {partner.name} at {partner.url} as the partner. Check that the last "
        "address below shows this key fingerprint:"
    )
    lines += [f"  {partner.fingerprint}", f"  {key_page}", ""]
    lines += paragraph(
        f"One upload costs at most epsilon {plan.epsilon:g}, at delta {secure.delta:g}: while "
        "you or the partner are honest, the totals are at most "
        f"{rounded_up(math.exp(plan.epsilon))} times as likely as if one device had recorded "
        "anything else in it. Together, you could read each device's answers. An "
        f"upload takes up to {math.ceil(plan.largest_upload / 1024):,} KiB."
    )
    if secure.local_epsilon:
        metrics = enumerate(plan.metrics.values())
        local = ", ".join(each.name for at, each in metrics if each.sent and at not in plan.shared)
        lines += paragraph(
            f"Randomized on the device instead: {local}. That adds {secure.local_epsilon:g} to the "
            "epsilon of each upload that has it."
        )
    return lines


def split_lines(schema: Schema) -> list[str]:
    """Return the lines that say what each entry of `split_by` costs, if together that is much."""
    costs = split_costs(schema)
    together = math.prod(costs.values())
    if together < _MUCH_WIDER:
        return []
    rows = [[name, f"{cost:.1f} times"] for name, cost in costs.items()]
    return [
        "",
        *paragraph(
            f"Each batch has its own noise, so secure.split_by makes margins up to {together:.1f} "
            "times as wide. List in it only what you will filter metrics by. Device counts stay "
            "exact by every segment."
        ),
        *columns([["Split by", "Widens margins"], *rows]),
    ]
