import gzip
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from hubbub_cli._main import hubbub
from tests.support.redis_servers import RedisServer


@pytest.fixture(params=["sqlite.gz", "dump.rdb", "backup.gz"])
def store_url(request, tmp_path):
    """A copy of each store in the test module's `FOLDER`."""
    saved, url = request.module.FOLDER / request.param, str(tmp_path / "hubbub.db")
    if saved.name == "dump.rdb":
        shutil.copy(saved, tmp_path)
        with RedisServer(tmp_path) as redis:
            yield redis.url
        return
    if saved.name == "backup.gz":
        arguments = ["restore", str(saved), "--store", url, "--live"]
        assert CliRunner().invoke(hubbub, arguments).exit_code == 0
    else:
        Path(url).write_bytes(gzip.decompress(saved.read_bytes()))
    yield url
