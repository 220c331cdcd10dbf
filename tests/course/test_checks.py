import re

import numpy as np
import pandas as pd
import pytest

from qmml_teach.course.checks import NOT_ATTEMPTED, CheckFailed, check, expect


@pytest.mark.parametrize(
    ("got", "right"),
    [
        (0.1 + 0.2, 0.3),
        (np.float64(2), 2),
        ([[1, 2]], np.array([[1.0, 2.0]])),
        (pd.Series([1, 2], index=[5, 6]), np.array([1, 2])),
        (np.array([1e-17, 1]), np.array([0, 1])),
        ((1, "H"), [1, "H"]),
        ({"H": 2.0000000001}, {"H": 2}),
        ({"H", "O"}, {"O", "H"}),
        (np.True_, True),
    ],
)
def test_any_right_form_passes(got, right):
    assert check(lambda: expect(got, right, "it")).status == "passed"


@pytest.mark.parametrize(
    ("got", "right", "message"),
    [
        (None, 1.0, "return missing"),
        ("2", 2, "quotes"),
        (np.ones((3, 1)), np.ones(3), r"shape \(3, 1\)"),
        (1.0, np.ones(3), "shape"),
        ([[1], [1, 2]], np.ones((2, 2)), "shape"),
        (np.nan, 1.0, "should be 1.0"),
        (3.2e-19, 1.6e-19, "should be 1.6e-19"),
        ({"H": 2}, {"H": 2, "O": 1}, "should be"),
        ("HO", ["H", "O"], "text"),
        ("h2o", "H2O", "should be 'H2O'. Only the capitals"),
        ((5, 5), 5.5, "single number. A comma"),
        ([0.8999999999999773, np.float64(2)], 1.3, r"is \[0.9, 2.0\], but it should be a single number.$"),
        ("H2O".lower, "h2o", "has not been called"),
        (1.000002, 1.0, "is 1.000002, but it should be 1.0"),
    ],
)
def test_a_wrong_value_is_explained(got, right, message):
    with pytest.raises(CheckFailed, match=message):
        expect(got, right, "it")


def test_a_secret_answer_is_not_shown():
    with pytest.raises(CheckFailed) as failure:
        expect(5, 6, "rank", show=False)
    assert "6" not in str(failure.value)


@pytest.mark.parametrize("answer", ["", "area = ...", "def area(): raise NotImplementedError"])
def test_blank_answers_are_not_attempted(answer):
    scope = {}
    exec(f"{answer}\ndef tests(): [area() for _ in 'a']", scope)
    assert check(scope["tests"]).status == NOT_ATTEMPTED


def test_a_typing_slip_inside_an_answer_is_a_failure():
    scope = {}
    exec("def area(): return sdie\ndef tests(): area()", scope)
    with pytest.raises(CheckFailed, match="NameError.*sdie"):
        check(scope["tests"])


def attempt(answer, call="area(2.0)"):
    scope = {}
    exec(f"{answer}\ndef tests(): {call}", scope)
    return check(scope["tests"])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("surface = ...\nSurface = 4", "three dots.*similar name, Surface:"),
        ("surfaec = 4", "nothing is called surface.*similar name, surfaec:"),
        ("def surface(r): raise NotImplementedError\ndef surfce(r): 4", "Replace it.*similar name, surfce:"),
        ("surface = ...\nsurfaces = ...\nvolume = 8", "to its end.$"),
    ],
)
def test_a_misspelt_answer_is_pointed_out_and_earns_nothing(answer, message):
    outcome = attempt(answer, "surface(2.0)")
    assert re.search(message, outcome.message) and repr(outcome) == "0"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("total += r", "starting value"),
        ("return radius", "spelling and capitals"),
        ("return 3 * print(r)", "return missing"),
        ("x = [r]; return x(0)", "square ones"),
        ("return r(r + 1)", r"\* missing"),
        ("return 3 * abs", "only when it is called"),
        ("return r ^ 2", "power is written"),
        ("return '3' / r", "A str is text"),
        ("return area()", "disagree about the parameters"),
        ("return [n for s, n in {'H': 2}]", r"\.items\(\)"),
        ("return sum(r)", "needs a collection"),
        ("return {}['Cl']", "is not there"),
        ("return 'NaCl'[4]", "start at 0"),
        ("return r.size", "after the dot"),
        ("return np.ones(2) + np.ones(3)", "shapes do not fit"),
        ("return np.ones(2) and r", "Combine masks"),
        ("return r / 0", "ZeroDivisionError: [a-z ]+$"),
    ],
)
def test_an_error_comes_with_its_usual_cause(body, cause):
    with pytest.raises(CheckFailed, match=cause):
        attempt(f"import numpy as np\ndef area(r): {body}")


@pytest.mark.parametrize(
    ("answer", "call", "name"),
    [
        ("sum = 0\ndef area(r): return sum([r])", "area(2.0)", "sum"),
        ("sum = 0\nlist = area = [1]", "isinstance(area, list)", "list"),
    ],
)
def test_a_hidden_builtin_is_named(answer, call, name):
    with pytest.raises(CheckFailed, match=f"hides Python's own {name}"):
        attempt(answer, call)


@pytest.mark.parametrize(
    ("answer", "call", "cause"),
    [
        ("'A notebook has a docstring.'\ndef area(r): return r(2)", "area(2.0), area.__doc__", r"\* missing"),
        ("max = 3.0\ndef area(r): return max ^ r", "area(2.0)", "power is written"),
        ("class Cell:\n    def volume(self): return a**3", "Cell().volume()", "through self"),
        ("import math, numpy\ndef area(r): return math.exp(numpy.ones(2))", "area(2.0)", "in place of math"),
    ],
)
def test_the_cause_fits_the_code_that_stopped(answer, call, cause):
    with pytest.raises(CheckFailed, match=cause):
        attempt(answer, call)


CELL = "class Cell:\n    def __init__(self, a):\n        self.a = a\n    def volume(self): return self.a**3"


@pytest.mark.parametrize(
    ("right", "slip", "words"),
    [
        ("__init__", "_init_", "two underscores on each side, in place of _init_"),
        ("__init__", "__int__", "two underscores on each side, in place of __int__"),
        ("    def volume", "def volume", "Is volume meant as a method of Cell.*outside the class"),
        ("    def volume", "        def volume", "Is volume meant.*inside another method"),
        (
            "    def __init__(self, a):\n    ",
            "    pass\ndef __init__(self, a):\n",
            "Is __init__ meant.*outside the class",
        ),
        ("**3", "*3", r"should be 8\.$"),
    ],
)
def test_a_slip_in_a_class_gets_plain_words(right, slip, words):
    answer = CELL.replace(right, slip)
    with pytest.raises(CheckFailed, match=words):
        attempt(
            f"__name__ = 'sheet'\nfrom {check.__module__} import expect\n{answer}",
            "expect(Cell(2).volume(), 8, 'it')",
        )
