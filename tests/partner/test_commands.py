import asyncio
import json
import stat

import aiohttp
import pytest
from click.testing import CliRunner

from hubbub.core.secure.trust import fingerprint
from hubbub.exchange.pairing import Pairing, PairingError
from hubbub_cli._main import hubbub
from hubbub_partner import key_page, serving_partner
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


def test_makers_are_added_listed_and_removed(run, tmp_path):
    run(*INIT)
    added = run("add", "todo", "--disk-limit", "50")
    folder = tmp_path / "makers" / "todo"
    pairing = Pairing.load(folder / "pairing.json")
    assert json.loads((folder / "partner.json").read_text()) == pairing.public()
    assert (pairing.name, pairing.url) == ("Föreningen", "https://partner.example.org")
    assert json.loads((folder / "limits.json").read_text()) == {"disk_limit": 50}
    assert key_page(pairing) in added.output
    assert [it.name for it in folder.iterdir() if it.stat().st_mode & 0o077] == ["partner.json"]
    listed = run("list").output.splitlines()
    assert [line.split()[0] for line in listed] == ["default", "todo"]
    assert fingerprint(pairing.public_key) in listed[1]
    for name in ("todo", "default"):
        assert run("remove", name).exit_code == 0
    assert "no makers" in run("list").output
    assert len(list(tmp_path.glob("removed/*/partner.key"))) == 2
    assert run("add", "todo").exit_code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("add", "todo"), "exists"),
        (("add", "default"), "another name"),
        (("add", "../todo"), "letters, digits"),
        (("add", ".hidden"), "letters, digits"),
        (("add", "a\n"), "letters, digits"),
        (("remove", ".."), "no maker called"),
        (("remove", ""), "no maker called"),
    ],
)
def test_a_wrong_name_changes_nothing(run, tmp_path, arguments, message):
    assert "hubbub partner init" in run("add", "todo").output
    run(*INIT), run("add", "todo")
    before = sorted(tmp_path.rglob("*"))
    result = run(*arguments)
    assert (result.exit_code != 0, message in result.output) == (True, True), result.output
    assert sorted(tmp_path.rglob("*")) == before


async def test_every_store_is_on_the_disk_that_store_names(run, tmp_path):
    (tmp_path / "disk").mkdir()
    flag = "--store", "disk/p.db"

    async def command(*arguments):
        return (await asyncio.to_thread(run, *arguments)).output

    await command(*INIT, *flag)
    await command("add", "todo")
    async with serving_partner(tmp_path, tmp_path / "disk/p.db"):
        stores = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.db")}
        assert stores == {"disk/p.db", "disk/makers/todo/p.db"}
        assert (await command("clock", *flag)).count("believes it") == 2
        await command("remove", "todo", *flag)
    assert list(tmp_path.glob("disk/makers/*/*")) == []
    assert len(list(tmp_path.glob("disk/removed/todo-*/p.db"))) == 1
