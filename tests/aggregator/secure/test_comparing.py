"""Comparing releases whose secure batches add up all check-ins."""

import pytest

from hubbub.core.periods import DAY
from hubbub_aggregator import find_changes
from tests.aggregator.secure.test_check_ins import END, devices_under  # noqa: F401
from tests.aggregator.secure.test_revealing import on_sqlite

pytestmark = on_sqlite


@pytest.mark.parametrize(("split_by", "are_new_apart"), [('["devices"]', True), ("[]", False)])
async def test_newcomers_are_compared_only_if_they_have_their_own_batches(
    devices_under,  # noqa: F811
    partner,
    split_by,
    are_new_apart,
):
    for label, items in (("1", "a"), ("2", "ab")):
        devices = await devices_under(f"split_by = {split_by}", label)
        for system in ("linux", "macos") * 15:
            await devices.add(devices.said(1, *items, new=True, os=system))
    async with partner.running():
        await devices.reveal()
    releases = [("plan", "2"), ("baseline.plan", "1")]
    whole, within = (await find_changes(devices.store, "notes", ["used"], releases, END + 8 * DAY))[
        "used"
    ]
    assert whole.like_with_like and not within
    among_new = {each.name: each.among_new and each.among_new.difference for each in whole.changes}
    assert among_new == ({"a": 0, "b": 1, "c": 0} if are_new_apart else dict.fromkeys("abc"))
