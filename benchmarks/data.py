"""Where the real data is. It is not part of the project; docs/accuracy.md names its sources."""

import os
from pathlib import Path

REAL_DATA = Path(os.environ.get("HUBBUB_DATA", Path(__file__).parents[2] / "shared" / "data"))
