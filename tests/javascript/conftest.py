"""The JavaScript SDK in real processes and browsers. Its own tests are in client_sdk/js/test."""

import pytest

from tests.support.javascript import bundle


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return bundle(tmp_path_factory.mktemp("js"))
