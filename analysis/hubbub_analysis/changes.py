"""The answer to a comparison."""

from typing import Annotated, Literal

from msgspec import Struct, structs

from hubbub_analysis.figures import Reason, Verdict, note, verdict_of
from hubbub_analysis.shapes import AnyAnswer

Doubt = Literal[
    "noise",  # the privacy noise explains it
    "many_figures",  # it would be beyond noise if it were the only figure looked at
    "who_ran",  # chance in who ran the app explains it
    "unlike_devices",  # the sides' devices are not alike, and their newcomers don't show it
    "no_newcomers",  # the sides' devices are not alike, and there are no newcomers to compare
    "check_in_mix",  # newcomers show it, but one side's checked in more often
]
_MayBeTiny = Annotated[
    bool,
    note(
        "A quantile's direction is sure, but its buckets allow a change of any small size. The "
        "bound nearer zero is then a thousandth of the difference; show only the other."
    ),
]


class Difference(Struct, gc=False):
    """One figure on both sides. The bounds allow for noise, and for chance in who ran the app."""

    difference: Annotated[float, note("`current` less `baseline`.")]
    low: Annotated[float | None, note("Null, for unbounded, only in a quantile's change.")]
    high: float | None
    current: float
    baseline: float
    may_be_tiny: _MayBeTiny = False


class Change(Struct, gc=False):
    """How one figure differs. Its bounds allow for noise, and for chance in who ran the app."""

    name: Annotated[str, note('An item, a quantile, a conditional, a coordinate or "mean".')]
    difference: Annotated[float, note("`current` less `baseline`.")]
    low: Annotated[float | None, note("Null, for unbounded, only in a quantile's change.")]
    high: float | None
    real: Annotated[
        bool,
        note("Zero is ruled out, allowing for the number of figures; by `among_new`, if given."),
    ]
    current: float
    baseline: float
    is_share: Annotated[bool, note("Otherwise it is in the metric's own unit.")]
    beyond_noise: Annotated[
        bool, note("The two sides differ by more than the privacy noise explains.")
    ] = False
    among_new: Annotated[
        Difference | None,
        note("The difference between like newcomers, where the sides' devices are not alike."),
    ] = None
    doubt: Annotated[Doubt | None, note("Why it is not real, as a key of `doubts`.")] = None
    may_be_tiny: _MayBeTiny = False

    @property
    def verdict(self) -> Verdict:
        """Which of the three verdicts to show."""
        return verdict_of(self.real, self.beyond_noise)

    @property
    def evidence(self) -> "Change":
        """The change with the figures that its verdict rests on. If real, its range misses zero."""
        if not (self.real and self.among_new):
            return self
        return structs.replace(self, **structs.asdict(self.among_new))


class Unmatched(Struct, gc=False):
    """An item that has an estimate on one side only."""

    name: str
    side: Annotated[Literal["current", "baseline"], note("The side that has it.")]
    reason: Annotated[Reason, note("Why the other side has none.")]
    share: float
    low: float
    high: float


class Comparison(Struct, kw_only=True):
    """One metric under two selections."""

    app: str
    metric: str
    type: str
    confidence: float
    suppressed: Annotated[bool, note("A side has too few reports. Its `reason` says more.")]
    provisional: Annotated[bool, note("Uploads for the latest period are still arriving.")]
    warnings: Annotated[list[str], note("About comparing. Each side has its own too.")]
    notes: Annotated[list[str], note("What the verdicts rest on.")] = []
    like_with_like: Annotated[
        bool, note("The sides' devices are not alike, so `real` rests on `among_new`.")
    ] = False
    doubts: Annotated[
        dict[Doubt, str], note("For each `doubt` of a change: what it is, and what would end it.")
    ] = {}
    changes: Annotated[list[Change], note("Real ones, then those beyond noise; each by size.")] = []
    quantile_changes: Annotated[
        list[Change],
        note(
            "A distribution's median and p90. Their bounds span whole buckets. `real` says that "
            "the buckets around one have moved its way, and then no bound crosses zero."
        ),
    ] = []
    conditional_changes: Annotated[list[Change], note("A joint's conditional shares.")] = []
    unmatched: list[Unmatched] = []
    current: AnyAnswer
    baseline: AnyAnswer

    @property
    def all_changes(self) -> list[Change]:
        """The changes of every kind of figure, with the quantiles first."""
        return self.quantile_changes + self.changes + self.conditional_changes
