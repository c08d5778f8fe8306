"""What a maker can do with a device's check-ins, by batching or relabelling them as it likes."""

import json
import time

import numpy as np
import pytest

from hubbub.core.periods import period_start
from hubbub_aggregator.secure import PartnerError
from tests.support.check_ins import check_in, first_marks
from tests.support.makers import SCHEMA, Held, Maker

ITEMS = json.dumps([f"item{at}" for at in range(999)])
USED = 2  # the index of the followed set
FOLLOWED = (
    SCHEMA + f'[metrics.used]\ntype = "set"\nperiod = "month"\nitems = {ITEMS}\nmax_items = 3'
)


@pytest.fixture
async def maker(partner, session):
    async with partner.running():
        yield Maker(session, partner, FOLLOWED)


def held(maker, number):
    return Held(check_in(maker.plan, number, {"used": ["item0"]}, period_start("day", time.time())))


async def test_a_check_in_in_a_batch_of_its_own_has_the_full_noise(maker):
    errors = []
    for number in 1, 2, 8:
        upload = held(maker, number)
        answer = await maker.reveal(upload, period="month")
        errors += maker.learned(answer, [upload], USED)[1:]
    assert np.std(errors) == pytest.approx(maker.plan.shared[USED].sigma, rel=0.08)  # 6 errors wide


async def test_a_check_in_is_spent_once_and_only_in_its_own_period(maker):
    first, second = held(maker, 1), held(maker, 2)
    await maker.verify(first, second)
    with pytest.raises(PartnerError) as in_another_period:
        await maker.part(second, period="day")
    await maker.part(first, second, period="month")
    with pytest.raises(PartnerError) as again:
        await maker.part(second, period="month")
    assert in_another_period.value.refusal.reason == again.value.refusal.reason == "replayed"


async def test_the_marks_of_a_check_in_cannot_be_altered(maker):
    upload = held(maker, 2)
    for new, number, spanning in (False, 3, False), (False, 2, True), (True, 2, False):
        marks = first_marks(maker.plan, new).of_check_in("month", number, spanning)
        assert await maker.verify(upload, marks=marks.code) == ["undecryptable"]
    for marks in first_marks(maker.plan), first_marks(maker.plan).silenced():
        assert await maker.verify(upload, marks=marks.code) == ["bad_shares"]
    assert await maker.verify(upload) == ["valid"]
