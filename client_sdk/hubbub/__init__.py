"""Usage telemetry that is randomized before it leaves the device.

The core loads when a client or a plan is first made, so an app that only imports this pays little.
"""

from hubbub._device.client import Client
from hubbub.core.fields import PlanError

__all__ = ["Client", "Plan", "PlanError", "answer", "seal"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub._device.notebook import answer
    from hubbub._plan import Plan
    from hubbub._seal import seal
else:

    def __getattr__(name: str) -> object:
        global Plan, answer, seal
        if name not in __all__:
            raise AttributeError(f"module 'hubbub' has no attribute {name!r}")
        from hubbub._device.notebook import answer
        from hubbub._plan import Plan
        from hubbub._seal import seal

        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
