"""`hubbub audit`, with the JavaScript SDK making every upload in place of the Python SDK."""

import json
import shutil
import subprocess
from collections import defaultdict

import pytest

import hubbub
from hubbub.core.periods import period_start
from hubbub_lab.audit import _lives, _periods, _run, audit
from hubbub_lab.audit._sample import split_upload
from tests.support.javascript import PACKAGE
from tests.support.programs import require
from tests.vectors.files import lock_from

_AT_ONCE = 100


def audit_of(program, recipe, uploads, monkeypatch):
    plan, stock = hubbub.Plan(json.dumps(lock_from(recipe))), defaultdict(list)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def made(plan, times, **job):
        line = json.dumps({"lock": bytes(plan).decode(), "times": times, **job}, default=sorted)
        if not stock[line]:
            print(line, file=node.stdin, flush=True)
            stock[line] = json.loads(node.stdout.readline())
        return [bytes.fromhex(body) for body in stock[line].pop()]

    def seal(plan, values, segments, at, marks):
        marks = {name: value for name, value in marks.stored().items() if value}
        marks["due"].sort(key=["hour", "day", "week", "month"].index)
        start = period_start(plan.period, at)
        return made(plan, _AT_ONCE, recorded=values, start=start, marks=marks)[0]

    def uploads_of(plan, runs, times=1):
        return list(map(split_upload, made(plan, times, runs=runs)))

    def outcome(plan, runs):
        sizes = [metric.alphabet.size for metric in plan.metrics.values()]
        return tuple(
            (_lives.marks_of(plan, upload).check_in, at, report)
            for upload in uploads_of(plan, runs, _AT_ONCE)
            for at, report in upload.reports
            if upload.clear[2] == runs[0][0] and report[0] != sizes[at]
        )

    monkeypatch.setattr(_run, "seal", seal)
    monkeypatch.setattr(_lives, "uploads_of", uploads_of)
    monkeypatch.setattr(_periods, "uploads_of", uploads_of)
    monkeypatch.setattr(_periods, "_check_ins", lambda plan, runs: runs)
    monkeypatch.setattr(_periods, "_outcome", outcome)
    with subprocess.Popen([require("node"), program], cwd=PACKAGE, **pipes) as node:
        return audit(plan, uploads, seconds=300)


@pytest.mark.parametrize("name", ["every-type", "joint", "followed"])
def test_the_audit_finds_nothing(built, name, monkeypatch):
    recipe = {"from": name, "as_format_3": True}
    found = audit_of(built / "build/audit.main.js", recipe, 8000, monkeypatch)
    assert found.faults == []
    assert not any(finding.broken for finding in found.findings)
    assert all(finding.ceiling > finding.claim for finding in found.metrics.values())


@pytest.mark.parametrize(
    ("name", "honest", "planted"),
    [
        ("joint", "odds[shared >= threshold ? 0 : 1]", "(shared >= threshold ? 99n : 1n)"),
        ("followed", "token.tell(checkIn.tickets[at]", "token.tell(token.drawTicket(below)"),
    ],
    ids=["too little noise", "a redrawn ticket"],
)
def test_the_audit_catches_a_planted_fault(built, tmp_path, name, honest, planted, monkeypatch):
    program = shutil.copy(built / "build/audit.main.js", tmp_path / "planted.mjs")
    assert honest in program.read_text()
    program.write_text(program.read_text().replace(honest, planted))
    found = audit_of(program, {"from": name, "as_format_3": True}, 2000, monkeypatch)
    assert found.faults or any(finding.broken for finding in found.findings)
