import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
violations = runpy.run_path(str(ROOT / ".ci" / "check_imports.py"))["violations"]


def test_the_check_catches_an_import_against_the_table(tmp_path):
    sources = {
        "client_sdk/hubbub/a.py": "import json, msgpack\ndef f():\n    import numpy.linalg",
        "collector/hubbub_collector/b.py": "import aiohttp\nfrom hubbub_aggregator._x import y",
    }
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(source)
    assert [line.split(":", 1)[1] for line in violations(tmp_path)] == [
        "3: hubbub may not import numpy",
        "2: hubbub_collector may not import hubbub_aggregator",
    ]
