"""What `hubbub plan` prints about privacy in secure mode."""

import math

from hubbub import Plan
from hubbub.core.describe import rounded_up
from hubbub.core.secure.trust import Secure
from hubbub.core.terms import epsilon_over, spending_uploads
from hubbub_cli._columns import columns, paragraph
from hubbub_cli._plan_report import SPANS


def secure_privacy_lines(plan: Plan, secure: Secure) -> list[str]:
    """Return the lines that name a plan's partner, and explain its epsilon and how that adds up."""
    partner = secure.partner
    lines = paragraph(
        f"Secure mode, with {partner.name} at {partner.url} as the partner. Check that it shows "
        "this key fingerprint:"
    )
    lines += [f"  {partner.fingerprint}", ""]
    lines += paragraph(
        f"Epsilon {plan.epsilon:g}, delta {secure.delta:g}: while you or the partner are honest, "
        f"the totals are at most {rounded_up(math.exp(plan.epsilon))} times as likely as if one "
        "device had recorded anything else. Together, you could read each device's answers. An "
        f"upload takes up to {math.ceil(plan.largest_upload / 1024):,} KiB."
    )
    if secure.local_epsilon:
        metrics = enumerate(plan.metrics.values())
        local = ", ".join(each.name for at, each in metrics if each.sent and at not in plan.shared)
        lines += paragraph(
            f"Randomized on the device instead: {local}. That adds {secure.local_epsilon:g} to the "
            "epsilon of each upload that has it."
        )
    rows = [["After", "Uploads", "Epsilon"]]
    for span, periods in SPANS.items():
        loss = min(epsilon_over(plan, periods), plan.lifetime_epsilon or math.inf)
        rows.append([span, f"{spending_uploads(plan, periods):,}", rounded_up(loss)])
    lines += ["", f"For a device that is used every {plan.period}, by zCDP:", *columns(rows)]
    if plan.lifetime_epsilon:
        lines.append(f"  A device stops before its total would pass {plan.lifetime_epsilon:g}.")
    return lines
