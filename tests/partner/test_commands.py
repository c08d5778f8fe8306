import json
import stat

import aiohttp
import pytest
from click.testing import CliRunner

from hubbub.exchange.pairing import Pairing, PairingError
from hubbub_cli._main import hubbub
from tests.support.makers import Maker
from tests.support.servers import Server

SENDER = "127.0.0.77"  # on loopback, and unlike any address that the partner has
INIT = ["init", "--name", "Föreningen", "--url", "https://partner.example.org/"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(hubbub, ["partner", *arguments])


def test_init_writes_private_files_and_replaces_none(run, tmp_path):
    assert run(*INIT).exit_code == 0
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    readable = [name for name in files if (tmp_path / name).stat().st_mode & stat.S_IRGRP]
    assert (len(files), readable) == (5, ["partner.json"])
    pairing = Pairing.load("pairing.json")
    assert json.loads(files["partner.json"]) == pairing.public()
    assert (pairing.name, pairing.url) == ("Föreningen", "https://partner.example.org")
    assert pairing.secret.hex() not in repr(pairing)
    again = run(*INIT)
    assert (again.exit_code, "partner.key exists" in again.output) == (1, True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--url", "http://partner.example.org", "https://, except on loopback"),
        ("--url", "partner.example.org", "must be like"),
        ("--url", "https://a:b@partner.example.org", "must be like"),
        ("--url", "https://partner.example.org:x", "must be like"),
        ("--name", " ", "printable"),
        ("--name", "a\x1b[2J", "printable"),
        ("--store", "redis://127.0.0.1", "SQLite file"),
        ("--store", "no/such/folder.db", "No such file"),
    ],
)
def test_init_refuses_bad_flags_and_writes_nothing(run, tmp_path, flag, value, message):
    result = run(*INIT, flag, value)
    assert (result.exit_code != 0, message in result.output) == (True, True), result.output
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "not JSON"),
        (lambda text: text.replace("secret", "x"), "no pairing secret"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade"),
        (lambda text: text.replace('"verify_key": "', '"verify_key": "0'), "verify_key is"),
        (lambda text: text.replace("127.0.0.1", "partner.example.org"), "https://"),
    ],
)
def test_a_damaged_pairing_is_explained(partner, change, message):
    partner.pairing_path.write_text(change(partner.pairing_path.read_text()))
    with pytest.raises(PairingError, match=message):
        Pairing.load(partner.pairing_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pairing_may_be_saved_as_windows_saves_it(partner, encoding):
    partner.pairing_path.write_text(partner.pairing_path.read_text(), encoding, newline="\r\n")
    assert Pairing.load(partner.pairing_path) == partner.pairing


async def test_serve_runs_alone_in_its_folder_and_keeps_no_address(partner, tmp_path):
    connector = aiohttp.TCPConnector(local_addr=(SENDER, 0))
    with partner.process("--metrics-port", 0, "--verifiers", 1) as server:
        async with aiohttp.ClientSession(connector=connector) as session:
            maker = Maker(session, partner)
            assert (await maker.reveal(maker.upload())).uploads == 1
            async with session.get(f"{partner.url}/v1/locks", headers={"X": "x" * 9000}) as reply:
                assert reply.status == 400
            async with session.get(server.metrics_url) as reply:
                assert 'hubbub_store_up{maker="default"} 1.0' in await reply.text()
        assert maker.plan.secure.partner.fingerprint in server.output()
        for folder, message in ((partner.folder, "Another partner"), (tmp_path, "no partner.key")):
            with (
                pytest.raises(AssertionError, match=message),
                Server("partner", "serve", "--port", 0, cwd=folder),
            ):
                pass
        files = [path for path in partner.folder.iterdir() if path.name != "partner.json"]
        assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
        kept = b"".join(path.read_bytes() for path in files) + server.output().encode()
        assert SENDER.encode() not in kept
        assert server.stop() == 0
