import json

import pytest

from hubbub.core.receipt import UploadReceipt, read_receipt, retry_after

GOOD = {"accepted": 1, "duplicates": 0, "rejected": {"busy": 2}, "retry": [2, 0]}


def test_a_receipt_may_gain_fields():
    body = json.dumps({**GOOD, "more": 1}).encode()
    assert read_receipt(body, 3) == UploadReceipt(1, 0, {"busy": 2}, [0, 2])


@pytest.mark.parametrize(
    "change",
    [
        {"accepted": "1"},
        {"duplicates": True},
        {"rejected": []},
        {"rejected": {"busy": 1.5}},
        {"retry": {}},
        {"retry": [3]},
        {"retry": [-1]},
    ],
)
def test_a_wrong_field_is_no_receipt(change):
    assert read_receipt(json.dumps({**GOOD, **change}).encode(), 3) is None


@pytest.mark.parametrize("body", [b"", b"<html>", b"[]", b"{}", b"null", b"\xff", b"[" * 9999])
def test_another_servers_reply_is_no_receipt(body):
    assert read_receipt(body, 3) is None


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        (" 120", 120),
        ("Thu, 01 Jan 1970 00:02:00 GMT", 100),
        ("Thursday, 01-Jan-70 00:02:00 GMT", 100),
        ("Thu Jan  1 00:02:00 1970", 100),
        ("Thu, 01 Jan 1970 00:00:00 GMT", 0),
        ("Thu, 01 Jan 99999 00:00:00 GMT", 0),
        ("-5", 0),
        ("soon", 0),
        (None, 0),
    ],
)
def test_retry_after(header, seconds):
    assert retry_after(header, now=20) == seconds
