import pytest

from hubbub import PlanError
from hubbub_lab.schemas import load_schema
from tests.support.plans import NOTES, plan_of

TOP = 'app = "a"\nepsilon = 4\n'
FLAG = '[metrics.m]\ntype = "flag"\n'
SET = TOP + '[metrics.m]\ntype = "set"\n'
NUMBER = TOP + '[metrics.m]\ntype = "number"\n'
TEN = [str(value) for value in range(10)]
MANY = [str(value) for value in range(333)]


@pytest.mark.parametrize(
    ("schema", "key", "fix"),
    [
        ("epsilon = 4\n" + FLAG, "app", "is missing"),
        ('app = "my app"\nepsilon = 4\n' + FLAG, "app", "ASCII letters"),
        ('app = "../x"\nepsilon = 4\n' + FLAG, "app", "ASCII letters"),
        ('app = "a"\nepsilom = 4\n' + FLAG, "epsilom", "Did you mean 'epsilon'?"),
        ('app = "a"\nepsilon = 21\n' + FLAG, "epsilon", "from 0.05 to 20"),
        ('app = "a"\nepsilon = nan\n' + FLAG, "epsilon", "from 0.05 to 20"),
        ('app = "a"\nepsilon = "4"\n' + FLAG, "epsilon", "without quotes"),
        ('app = "a"\nepsilon = true\n' + FLAG, "epsilon", "must be a number"),
        (TOP + 'period = "daily"\n' + FLAG, "period", '"day"'),
        (TOP + "lifetime_epsilon = 3\n" + FLAG, "lifetime_epsilon", "from 4"),
        (TOP + "min_crowd = -1\n" + FLAG, "min_crowd", "whole number"),
        (TOP, "metrics", "Add one"),
        (TOP + "[metrics]\nm = 1", "metrics.m", "a table"),
        (TOP + '[metrics.m]\ntyp = "flag"', "metrics.m.typ", "Did you mean 'type'?"),
        (TOP + '[metrics.m]\ntype = "bool"', "metrics.m.type", '"flag"'),
        (TOP + FLAG + 'items = ["a"]', "metrics.m.items", "Remove it"),
        (TOP + FLAG + "weight = 0", "metrics.m.weight", "from 0.01 to 100"),
        (TOP + FLAG + 'sticky = "yes"', "metrics.m.sticky", "true or false"),
        (TOP + '[segments]\nm = ["x"]\n' + FLAG, "metrics.m", "Rename"),
        (SET + 'items = ["a", "b", "a"]', "metrics.m.items", "'a' is repeated"),
        (SET + "items = []", "metrics.m.items", "at least one"),
        (SET + "items = [1]", "metrics.m.items", "in quotes"),
        (SET + 'items = ["a"]\nmax_items = 2', "metrics.m.max_items", "from 1 to 1"),
        (SET + f"items = {[str(n) for n in range(10_001)]}", "metrics.m.items", "10,000"),
        (NUMBER + "min = 5\nmax = 5", "metrics.m.max", "above min"),
        (NUMBER + "min = 0\nmax = inf", "metrics.m.max", "must be from"),
        (NUMBER + "min = 0\nmax = 5\ndefault = 6", "metrics.m.default", "from 0 to 5"),
        (NUMBER + 'min = 0\nmax = 5\nmechanism = "laplace"', "metrics.m.mechanism", "default"),
        (TOP + '[metrics.m]\ntype = "histogram"\nbuckets = [2, 1]', "metrics.m.buckets", "first"),
        (TOP + f"[segments]\na = {TEN}\nb = {TEN}\nc = {TEN}\n" + FLAG, "segments", "1,331"),
        (TOP + "".join(FLAG.replace(".m", f".m{n}") for n in range(201)), "metrics", "200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(schema, key, fix):
    with pytest.raises(PlanError) as raised:
        plan_of(schema)
    assert str(raised.value).startswith(f"hubbub.toml: {key}: ")
    assert fix in str(raised.value)


def test_broken_toml_names_the_line():
    with pytest.raises(PlanError, match=r"hubbub\.toml: .*line 2"):
        plan_of('app = "a"\nepsilon = 4,0\n')


def test_a_schema_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "hubbub.toml"
    path.write_bytes(NOTES.encode())
    clean = load_schema(path)
    path.write_bytes(NOTES.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_schema(path) == clean
    path.write_bytes(NOTES.encode("utf-16"))
    with pytest.raises(PlanError, match="Save it as UTF-8"):
        load_schema(path)


def test_other_is_added_to_a_segment_once():
    plan = plan_of(TOP + '[segments]\na = ["x"]\nb = ["other", "y"]\n' + FLAG)
    assert plan.segments == {"a": ("x", "other"), "b": ("other", "y")}


PARTS = (
    TOP
    + """
[metrics.theme]
type = "choice"
items = ["light", "dark"]
weight = 0
[metrics.features]
type = "set"
items = ["export", "sync"]
other = true
[metrics.note]
type = "text"
[metrics.both]
type = "joint"
"""
)


def test_a_joint_is_a_choice_among_the_combinations_of_its_parts():
    plan = plan_of(PARTS + 'of = ["theme", "features:other"]')
    both = plan.metrics["both"]
    assert both.values[0] == {"theme": "light", "features:other": "true"}
    assert both.values[-1] == {"theme": None, "features:other": "false"}
    assert both.mechanism.symbols == 6
    assert not plan.metrics["theme"].sent
    assert plan.draws[frozenset({"day"})].indexes == (1, 2, 3)


@pytest.mark.parametrize(
    ("of", "problem"),
    [
        ('["theme"]', "two or three parts, not 1"),
        ('["theme", "theme"]', "'theme' is repeated"),
        ('["theme", "colour"]', "there is no metric 'colour'"),
        ('["theme", "note"]', "'note' is a text"),
        ('["theme", "both"]', "'both' is a joint"),
        ('["theme", "features"]', 'like "features:export"'),
        ('["theme", "features:print"]', "has no item 'print'"),
        ('["theme:dark", "features:sync"]', "joins whole"),
        (
            f'["theme", "big"]\n[metrics.big]\ntype = "choice"\nitems = {MANY}',
            "3 x 334 = 1,002 combinations",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_part_is_named(of, problem):
    with pytest.raises(PlanError, match=r"^hubbub\.toml: metrics\.both\.of: ") as raised:
        plan_of(PARTS + f"of = {of}")
    assert problem in str(raised.value)


@pytest.mark.parametrize("kind", ["set", "choice"])
@pytest.mark.parametrize(
    ("items", "listed"), [(["a"], ("a", "other")), (["other", "a"], ("other", "a"))]
)
def test_other_is_one_more_item_for_what_is_not_listed(kind, items, listed):
    plan = plan_of(TOP + f'[metrics.m]\ntype = "{kind}"\nitems = {items}\nother = true')
    metric = plan.metrics["m"]
    assert (plan.upload_version, metric.items) == (3, listed)
    assert metric.hold("unheard of") == metric.hold("other")


@pytest.mark.parametrize(
    ("schema", "fix"),
    [
        (TOP + '[metrics.ui.theme]\ntype = "choice"\nitems = ["a"]', 'Write [metrics."ui.theme"]'),
        (TOP + '[metrics.a.b.c]\ntype = "flag"', 'Write [metrics."a.b.c"]'),
        (TOP + FLAG + '[metrics.m.sub]\ntype = "flag"', 'Write [metrics."m.sub"]'),
        (TOP + '[segments]\nos.name = ["a"]\n' + FLAG, 'Write "os.name" = [...]'),
    ],
)
def test_a_name_with_a_dot_is_told_to_take_quotes(schema, fix):
    with pytest.raises(PlanError, match="a name with a dot needs quotes") as raised:
        plan_of(schema)
    assert str(raised.value).endswith(fix)
