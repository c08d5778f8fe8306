"""Asking a dashboard without a browser, and names that must stay text in its answers."""

import http.client
import json
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup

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


def look(url):
    """The page at this address, after any redirect. It must be a success."""
    for _ in range(3):
        reply = get(url)
        if reply.status == 200:
            return Page(url, BeautifulSoup(reply.text, "html.parser"))
        assert "Location" in reply.headers, f"{url} gave {reply.status}"
        url = urljoin(url, reply.headers["Location"])
    raise AssertionError(f"{url} loops")


class Page(NamedTuple):
    """What a reader sees. Elements are named by CSS, and white space is collapsed."""

    url: str
    soup: BeautifulSoup

    def texts(self, selector):
        return [_words(each) for each in self.soup.select(selector)]

    def text(self, selector="main"):
        return self.texts(selector)[0]

    def pairs(self, rows, key, value):
        found = (map(row.select_one, (key, value)) for row in self.soup.select(rows))
        return {_words(name): _words(it) for name, it in found if it}

    def chart(self, card):
        return json.loads(self.soup.select_one(f"{card} [data-chart]")["data-chart"])

    def link(self, selector, text=None):
        """Where the first such link leads."""
        links = [each for each in self.soup.select(selector) if text in (None, _words(each))]
        return urljoin(self.url, links[0]["href"]).partition("#")[0]

    def follow(self, selector, text=None):
        return look(self.link(selector, text))


def _words(element):
    return " ".join(element.get_text().split())
