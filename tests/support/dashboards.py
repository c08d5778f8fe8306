"""Asking a dashboard without a browser, and names that must stay text in its answers."""

import http.client
import json
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.support.plans import plan_of

AWKWARD = ["<img src=x onerror=f()>", "=1+1", 'a"b\\\nc', "\x1b[2J\u202egpj", "<b>%{x}</b>"]


def awkward_plan():
    items = json.dumps(AWKWARD)
    return plan_of(
        f'app = "awkward"\nepsilon = 16\n[segments]\nkind = {items}\n'
        f'[metrics.pick]\ntype = "choice"\ndescription = "<script>f()</script>"\nitems = {items}\n'
        '[metrics.typed]\ntype = "text"',
        label="<i>1</i>",
    )


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str

    def json(self):
        return json.loads(self.text)


def get(url, headers=None, form=None):
    """It follows no redirect. With `form` it is a POST."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    sent = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
    try:
        path = url.partition(parts.netloc)[2]
        connection.request("POST" if form else "GET", path, form, sent | (headers or {}))
        reply = connection.getresponse()
        return Reply(reply.status, reply.headers, reply.read().decode("utf-8-sig"))
    finally:
        connection.close()
