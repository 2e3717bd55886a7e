"""docs/api.md shows only names that exist, with their real arguments."""

import pkgutil
import re
from inspect import Parameter, signature
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[1] / "docs/api.md").read_text()
ROW = re.compile(r"^\| (?:`(evenhand[\w.]*)` )?\| (`.*?`) \|", re.M)
AND_MORE = re.compile(r"(^|, )\.\.\.$")
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def documented():
    """Each name with its module, and the text of its arguments."""
    module = None
    for named, cell in ROW.findall(PAGE):
        module = named or module
        for name, arguments in re.findall(r"`([\w.]+)\((.*?)\)`", cell):
            yield pytest.param(f"{module}:{name}", arguments, id=f"{module}.{name}")


def shown_parameters(arguments):
    return signature(eval(f"lambda {AND_MORE.sub('', arguments)}: None")).parameters


def real_parameters(name):
    parameters = signature(pkgutil.resolve_name(name)).parameters.values()
    return {each.name: each for each in parameters if each.name != "self"}


def test_every_row_of_the_page_is_checked():
    rows = [line for line in PAGE.splitlines() if re.match(r"\| (?!Module)", line)]
    assert len(ROW.findall(PAGE)) == len(rows) > 0
    assert all(re.fullmatch(r"(`[\w.]+\([^`]*\)`(, )?)+", cell) for _, cell in ROW.findall(PAGE))


@pytest.mark.parametrize(("name", "arguments"), list(documented()))
def test_a_signature_is_the_real_one(name, arguments):
    shown, real = shown_parameters(arguments), real_parameters(name)
    for key, parameter in shown.items():
        assert parameter.kind == real[key].kind
        if parameter.default is ...:
            assert real[key].default is not Parameter.empty
        else:
            assert parameter.default == real[key].default
    positional = [key for key in shown if shown[key].kind != Parameter.KEYWORD_ONLY]
    assert positional == list(real)[: len(positional)]
    left_out = [each for key, each in real.items() if key not in shown]
    if AND_MORE.search(arguments):
        required = [each for each in left_out if each.default is Parameter.empty]
        assert left_out and all(each.kind in VARIADIC for each in required)
    else:
        assert all(each.kind in VARIADIC for each in left_out)


def test_the_example_loads_a_run(follow, small_graph):
    smaller = " ".join(["model=gcn", *small_graph, "logger=none"])
    found = follow("api.md", {"model=gcn": smaller})
    assert found["pairs"].columns == ["score", "link"] and len(found["pairs"]) == 2
    assert found["lists"]["rank"].to_list() == [1, 2, 3]
    assert found["auc"] > 0.5
