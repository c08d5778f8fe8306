"""What the demo's devices really did, which no server ever learns."""

from collections import defaultdict
from collections.abc import Iterable

from hubbub import Plan
from hubbub.core.periods import period_start
from hubbub_lab.devices import Record


class Truth:
    """All the items and strings that each device recorded in each month, sent or not."""

    def __init__(self) -> None:
        self._plans: dict[tuple[int, int], Plan] = {}  # of a device's first run in a month
        self._users: dict[tuple[str, str], set[tuple[int, int]]] = defaultdict(set)

    def add(self, device: int, plan: Plan, records: Iterable[Record]) -> None:
        """Note what the device with this number recorded under `plan`."""
        for record in records:
            device_month = device, period_start("month", record.at)
            self._plans.setdefault(device_month, plan)
            for metric, held in record.held.items():
                if isinstance(held, frozenset | str):
                    for item in [held] if isinstance(held, str) else held:
                        self._users[metric, item].add(device_month)

    def share(self, metric: str, item: str) -> float:
        """Return the share of each month's devices that used `item` in that month, over all months.

        As in a query, the share is of the devices whose plan for the month asks about the item.
        """
        asking = {plan for plan in set(self._plans.values()) if _asks(plan, metric, item)}
        asked = {device_month for device_month, plan in self._plans.items() if plan in asking}
        return len(asked & self._users[metric, item]) / len(asked)


def _asks(plan: Plan, name: str, item: str) -> bool:
    metric = plan.metrics.get(name)
    return metric is not None and (item in metric.items or not metric.items)  # text lists none
