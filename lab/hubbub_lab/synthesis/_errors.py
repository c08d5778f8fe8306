"""The one error of this package."""


class SynthesisError(ValueError):
    """The estimates can't be fitted or scored. The message says why, and what to do."""
