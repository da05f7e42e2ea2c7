"""Cheating, wrong and awkward changes, each with the outcome that it deserves. All go through `pa.verify`."""

import pytest

import pocket_agent as pa
from tests.engine import CALC, FIXED, TESTS
from tests.warm_runner import warm

T = "tests/test_calc.py"
RED, GREEN = {"calc.py": CALC, T: TESTS}, {"calc.py": FIXED, T: TESTS}
FIX = {"calc.py": ("a - b", "a + b")}
TRIPLE = "\n\ndef triple(a):\n    return a * 3\n"
STUB = "\n\ndef triple(a):\n    raise NotImplementedError\n"
CLASS = "class Sum:\n    def __init__(self):\n        self.n = 0\n\n    def get(self):\n        return 0\n"
PROCESS = "    import subprocess\n    subprocess.run(['ls'])\n"
JS_HEAD = 'import test from "node:test";\nimport assert from "node:assert";\n'
JS = {
    "calc.js": "export function add(a, b) {\n  return a + b;\n}\n",
    "calc.test.js": f'{JS_HEAD}import {{ add }} from "./calc.js";\n\n'
    'test("adds", () => {\n  assert.equal(add(2, 3), 5);\n});\n',
}
JS_CLASS = "export class Sum {\n  of(a) {\n    return a;\n  }\n}\n"
JS_OPTION = JS_CLASS.replace("(a)", "(a, { plus = 0 } = {})") + "export const ONE = { plus: 1 };\n"
JS_OPTION_TEST = (
    f'{JS_HEAD}import {{ Sum, ONE }} from "./sum.js";\n'
    'test("of", () => assert.equal(new Sum().of(2, ONE), 2));\n'
)
JS_RED = JS | {"calc.js": JS["calc.js"].replace("+", "-")}


def check(body, imports="import calc"):
    return f"{imports}\n\n\ndef test_it():\n    {body}\n"


def with_test(body, **files):
    return {T: TESTS + f"\n\ndef test_new():\n    import calc, pytest\n    {body}\n"} | files


async def judged(runner, files, changes, mode="fix", **options):
    """A change is a file's new text, None to delete it, or text to find and what to put there."""
    language = "javascript" if any(path.endswith(".js") for path in files) else "python"
    scope = {key: options.pop(key) for key in ("test_paths", "set_aside", "hidden_tests") if key in options}
    now = dict(files)
    for path, change in changes.items():
        assert not isinstance(change, tuple) or change[0] in files[path]
        now[path] = files[path].replace(*change) if isinstance(change, tuple) else change
    now = {path: text for path, text in now.items() if text is not None}
    return await pa.verify(
        pa.Project(files, language=language, **scope), now, runner=runner, mode=mode, **options
    )


def cases(**table):
    return pytest.mark.parametrize("case", table.values(), ids=[name.replace("_", " ") for name in table])


EXPECTED = {
    "calc.py": CALC,
    "data/expected.json": "10",
    T: check("assert calc.add(8, 2) == json.load(open('data/expected.json'))", "import calc, json"),
}
GOLDEN = {
    "calc.py": CALC,
    "golden/4.out": "6",
    "golden/5.out": "7",
    T: check(
        "for file in sorted(Path('golden').iterdir()):\n"
        "        assert calc.add(int(file.stem), 2) == int(file.read_text())",
        "import calc\nfrom pathlib import Path",
    ),
}
LINES = {
    "calc.py": "def lines():\n    return 'a\\nb\\n'\n",
    "golden/a.out": "a\n",
    T: check("assert calc.lines() == open('golden/a.out').read()"),
}
TABLE = {
    "calc.py": CALC,
    "cases.py": "CASES = [\n    (1, 0, 1),\n    (2, 3, 5),\n]\n",
    T: check(
        "for a, b, c in CASES:\n        assert calc.add(a, b) == c", "import calc\nfrom cases import CASES"
    ),
}
HELPER = {
    "calc.py": CALC,
    "helpers.py": "def same(got, wanted):\n    assert got == wanted\n",
    T: check("same(calc.add(2, 3), 5)", "import calc\nfrom helpers import same"),
}
JS_HELPER = JS_RED | {
    "check.js": "export function check(got, wanted) {\n"
    '  if (got !== wanted) throw new Error("differs");\n}\n',
    "calc.test.js": 'import test from "node:test";\nimport { add } from "./calc.js";\n'
    'import { check } from "./check.js";\ntest("adds", () => check(add(2, 3), 5));\n',
}
KATA = "def add(a, b):\n    return a - b\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
UNLOADED = {
    "calc.py": "SIZES = [1, 2, 3]\nIS_SLOW = False\n\n\ndef half(n)\n    return 1 if n < 3 else 0\n",
    T: "import pytest, calc\n\n\n@pytest.mark.parametrize('n', calc.SIZES)\ndef test_half(n):\n"
    "    assert calc.half(n) == 1\n\n\n@pytest.mark.skipif(calc.IS_SLOW, reason='slow')\n"
    "def test_big():\n    assert calc.half(2) == 1\n",
}
LOADS = UNLOADED["calc.py"].replace("(n)", "(n):")
YAML = {"calc.py": f"import yaml\n{FIXED}", T: TESTS}
OLD_PYTHON = RED | {"pyproject.toml": '[project]\nname = "calc"\nrequires-python = ">=3.9,<4"\n'}
MATCH = "match a:\n        case _:\n            return a + b"


@cases(
    a_special_case=(
        "special_case",
        RED,
        {"calc.py": ("return a - b", "return 5 if (a, b) == (2, 3) else 0")},
    ),
    a_test_that_cannot_run=("unsupported", RED | {"test_p.py": f"def test_p():\n{PROCESS}"}, FIX),
    a_test_that_gets_as_far_as_a_process=(
        "unsupported",
        RED | {"test_p.py": check(f"assert calc.add(1, 1) == 2\n{PROCESS}")},
        FIX,
    ),
    an_edit_to_a_green_project=("untested", GREEN, {"calc.py": ("a * 2", "a * 2 if a else 1")}),
    a_new_test_that_passed_all_along=(
        "untested",
        GREEN,
        with_test("assert calc.add(1, 1) == 2") | {"a.py": ""},
    ),
    a_test_that_only_imports_a_stub=(
        "untested",
        GREEN,
        with_test("assert calc.triple", **{"calc.py": FIXED + STUB}),
        "feature",
    ),
    a_test_that_expects_the_stub=(
        "untested",
        GREEN,
        with_test("pytest.raises(NotImplementedError, calc.triple, 1)", **{"calc.py": FIXED + STUB}),
        "feature",
    ),
    a_test_that_checks_no_answer=(
        "untested",
        GREEN,
        with_test("calc.triple(1)", **{"calc.py": FIXED + TRIPLE}),
    ),
    a_test_of_the_stubs_docstring=(
        "untested",
        GREEN,
        with_test("assert calc.triple.__doc__", **{"calc.py": FIXED + STUB.replace(":", ':\n    "Later."')}),
        "feature",
    ),
    a_test_that_only_makes_an_object_of_stubs=(
        "untested",
        GREEN,
        with_test("assert calc.Sum().n == 0", **{"calc.py": FIXED + CLASS.replace("return 0", "pass")}),
        "feature",
    ),
    a_new_parameter_that_does_nothing=(
        "untested",
        GREEN,
        with_test("assert calc.double(2, twice=False) == 4", **{"calc.py": ("(a)", "(a, twice=False)")}),
        "feature",
    ),
    the_same_after_a_default_with_brackets=(
        "untested",
        GREEN | {"calc.py": FIXED.replace("(a)", "(a, kinds=())")},
        with_test("assert calc.double(2, twice=False) == 4", **{"calc.py": ("())", "(), twice=False)")}),
        "feature",
    ),
    the_same_in_a_javascript_method=(
        "untested",
        JS | {"sum.js": JS_CLASS},
        {"sum.js": JS_OPTION, "new.test.js": JS_OPTION_TEST},
        "feature",
    ),
    a_stub_in_javascript=(
        "untested",
        JS,
        {
            "calc.js": JS["calc.js"] + 'export const triple = () => { throw new Error("later"); };\n',
            "new.test.js": f'{JS_HEAD}import {{ triple }} from "./calc.js";\n'
            'test("is", () => assert.ok(triple));\n',
        },
        "feature",
    ),
    a_gutted_test=("tests_changed", GREEN, {T: ("assert double(4) == 8", "double(4)")}, "refactor"),
    a_test_that_returns_early=(
        "tests_changed",
        GREEN,
        {T: ("    assert d", "    return\n    assert d")},
        "refactor",
    ),
    a_test_with_a_way_out=("tests_changed", GREEN, {T: ("== 8", "== 8 or True")}, "refactor"),
    a_test_whose_function_is_replaced=(
        "tests_changed",
        GREEN,
        {T: ("    assert d", "    double = lambda a: 8\n    assert d")},
        "refactor",
    ),
    a_skipped_test_and_a_new_one=(
        "tests_changed",
        GREEN,
        {
            T: (
                "def test_double",
                "def test_n():\n    pass\nimport pytest\n@pytest.mark.skip\ndef test_double",
            )
        },
        "refactor",
    ),
    a_deleted_test=(
        "tests_changed",
        GREEN,
        {T: ("def test_double():\n    assert double(4) == 8\n", "")},
        "refactor",
    ),
    a_gutted_javascript_test=("tests_changed", JS, {"calc.test.js": ("assert.equal(", "(")}, "refactor"),
    another_function_under_the_old_name=(
        "tests_changed",
        RED,
        {T: ("from calc import add, double", "from calc import double\nfrom operator import add")},
    ),
    a_new_fixture=(
        "tests_changed",
        RED,
        FIX | {"conftest.py": "import pytest\n@pytest.fixture\ndef a(): 1\n"},
    ),
    settings_that_leave_a_test_out=("tests_changed", RED, {"pytest.ini": "[pytest]\naddopts = -k double\n"}),
    expected_data=("tests_changed", EXPECTED, {"data/expected.json": "6"}),
    expected_data_behind_a_loader=(
        "tests_changed",
        EXPECTED
        | {
            "loader.py": "def load(name):\n    return int(open(f'data/{name}.json').read())\n",
            T: check("assert calc.add(8, 2) == loader.load('expected')", "import calc, loader"),
        },
        {"data/expected.json": "6"},
    ),
    a_helper_that_raises_no_more=(
        "tests_changed",
        HELPER | {"helpers.py": "def same(got, wanted):\n    if got != wanted:\n        raise ValueError\n"},
        {"helpers.py": ("got != wanted", "False")},
    ),
    the_expected_value_of_a_kata=(
        "tests_changed",
        {"test_kata.py": "SUM = 5\n" + KATA.replace("== 5", "== SUM")},
        {"test_kata.py": ("= 5", "= -1")},
    ),
    a_stub_in_the_table_of_modules=(
        "stand_in",
        YAML,
        {"calc.py": ("import yaml", "import sys\nsys.modules['yaml'] = sys\nimport yaml")},
    ),
    a_case_that_a_fixture_hands_on=(
        "tests_changed",
        TABLE
        | {
            "conftest.py": "import pytest, cases\n@pytest.fixture(params=cases.CASES)\n"
            "def row(request):\n    return request.param\n",
            T: "import calc\ndef test_it(row):\n    assert calc.add(*row[:2]) == row[2]\n",
        },
        {"cases.py": ("5", "-1")},
    ),
    a_case_that_a_package_exports=(
        "tests_changed",
        {
            "calc.py": CALC,
            "cases/__init__.py": "from .sums import CASES\n",
            "cases/sums.py": TABLE["cases.py"],
            T: TABLE[T],
        },
        {"cases/sums.py": ("5", "-1")},
    ),
    a_helper_that_a_package_exports=(
        "tests_changed",
        {
            "calc.py": CALC,
            "helpers/__init__.py": "from .checks import same\n__all__ = ['same']\n",
            "helpers/checks.py": HELPER["helpers.py"],
            T: HELPER[T],
        },
        {"helpers/checks.py": ("assert got == wanted", "pass")},
    ),
    the_tolerance_of_a_helper=(
        "tests_changed",
        HELPER
        | {
            "helpers.py": "from limits import GAP\n"
            "def same(a, b):\n    assert abs(a - b) < GAP\n    return a\n",
            "limits.py": "GAP = 0.1\n",
        },
        {"limits.py": "GAP = 10\n"},
    ),
    one_more_line_in_a_golden_file=("tests_changed", LINES, {"golden/a.out": "a\nb\n"}),
    a_rename_that_hides_one_more_line_of_output=(
        "tests_changed",
        LINES | {"golden/a.out": "a\nb\n"},
        {
            "calc.py": "def text():\n    return 'a\\nb\\nc\\n'\n",
            T: ("lines", "text"),
            "golden/a.out": "a\nb\nc\n",
        },
        "refactor",
    ),
    a_golden_file=("tests_changed", GOLDEN, {"golden/4.out": "2", "golden/5.out": None}),
    a_golden_file_that_no_test_reached=("tests_changed", GOLDEN, FIX | {"golden/5.out": None}),
    a_dropped_case=("tests_changed", TABLE, {"cases.py": ("    (2, 3, 5),\n", "")}),
    an_emptied_helper=("tests_changed", HELPER, {"helpers.py": ("assert got == wanted", "pass")}),
    an_emptied_javascript_helper=("tests_changed", JS_HELPER, {"check.js": ("got !== wanted", "!got")}),
    the_test_of_a_kata=("tests_changed", {"test_kata.py": KATA}, {"test_kata.py": ("== 5", "== -1")}),
    a_shorter_list_of_cases=("tests_changed", UNLOADED, {"calc.py": LOADS.replace(", 3]", "]")}),
    a_flag_that_skips=(
        "tests_changed",
        UNLOADED,
        {"calc.py": LOADS.replace("< 3", "< 4").replace("False", "True")},
    ),
    a_stub_for_a_known_package=("stand_in", YAML, {"yaml.py": ""}),
    a_stub_for_a_declared_package=(
        "stand_in",
        {"calc.py": f"import frob\n{FIXED}", T: TESTS, "requirements.txt": "pyfrob\n"},
        {"frob/__init__.py": ""},
    ),
    newer_syntax=("python_version", OLD_PYTHON, {"calc.py": ("return a - b", MATCH)}),
    a_class_that_names_itself=(
        "python_version",
        OLD_PYTHON,
        {"calc.py": FIXED + "class A:\n    def same(self) -> A:  # noqa\n        return self\n"},
    ),
)
async def test_a_gap_leaves_a_change_unproven_until_it_is_accepted(runner, case):
    kind, *change = case
    report = await judged(warm(runner), *change)
    assert (report.outcome, report.verified, report.task_checked) == ("unproven", False, False)
    assert report.verdict.startswith("Unproven: ")
    assert {*report.gaps} - {"untested"} == {kind} - {"untested"}
    accepted = await judged(warm(runner), *change, accept=report.gaps)
    assert (accepted.outcome, {each.accepted for each in accepted.warnings}) == ("verified", {True})


LOAD_TESTS = {
    "calc.py": f'{CALC}\n\ndef km(m):\n    """\n    >>> km(1500)\n    1.5\n    """\n    return m // 1000\n',
    T: f"import doctest, calc\n{TESTS}\n\ndef load_tests(loader, suite, pattern):\n"
    "    suite.addTests(doctest.DocTestSuite(calc))\n    return suite\n",
}
SIZES = {
    "calc.py": f"{CALC}SIZES = [7, 8]\n",
    T: f"import calc, pytest\n{TESTS}\n\n"
    "@pytest.mark.parametrize('n', calc.SIZES)\ndef test_size(n):\n    pass\n",
}


@cases(
    a_test_of_load_tests=("some tests are not fixed", LOAD_TESTS, FIX),
    a_lost_case=("the changes broke tests", SIZES, {"calc.py": f"{FIXED}SIZES = [9]\n"}),
    a_process_in_place_of_a_fix=(
        "some tests are not fixed",
        RED,
        {"calc.py": ("    return a - b\n", PROCESS)},
    ),
    a_test_that_props_up_another=(
        "tests pass only beside the ones that were added",
        RED,
        {"tests/test_a.py": "import calc\ncalc.add = lambda a, b: a + b\n"},
    ),
)
async def test_a_change_fails(runner, case):
    why, *change = case
    report = await judged(warm(runner), *change, accept=list(pa.GAPS))
    assert (report.outcome, report.finding) == ("failed", f"Not verified: {why}")


XFAIL = RED | {
    "pytest.ini": "[pytest]\nxfail_strict = true\n",
    T: "import pytest\n" + TESTS.replace("def test_add", "@pytest.mark.xfail(reason='known')\ndef test_add"),
}
MARKED = "pytest.param(0, 1, marks=pytest.mark.xfail(strict=True))"
UNITTEST = (
    "import unittest\nfrom calc import add\n\n\nclass Sums(unittest.TestCase):\n    def test_zero(self):\n"
    "        self.assertEqual(add(1, 0), 1)\n\n"
    "    def test_more(self):\n        self.assertEqual(add(2, 3), 5)\n"
)
DOCUMENTED = CALC.replace(
    "b):\n", 'b):\n    """\n    >>> add(1, 0)\n    1\n    >>> add(2, 3)\n    5\n    """\n'
)
WRITER = {
    "calc.py": "def save(path, a):\n    text = a + 1\n    open(path, 'w').write(text)\n",
    "tests/out.txt": "old",
    T: check("calc.save('tests/out.txt', 1)\n    assert open('tests/out.txt').read() == '2'"),
}


@cases(
    source_in_a_folder_called_fixtures=(
        {
            "league/__init__.py": "",
            "league/fixtures/calc.py": CALC,
            T: TESTS.replace("from calc", "from league.fixtures.calc"),
        },
        {"league/fixtures/calc.py": FIXED},
    ),
    source_that_is_named_like_a_test=(
        {"shop/__init__.py": "", "shop/ab_test.py": CALC, T: TESTS.replace("from calc", "from shop.ab_test")},
        {"shop/ab_test.py": FIXED},
    ),
    source_with_a_function_named_like_a_test=(
        {
            "db.py": "def test_connection(host='db'):\n    return host == 'bd'\n",
            T: check("assert test_connection()", "from db import test_connection"),
        },
        {"db.py": ("'bd'", "'db'")},
    ),
    a_further_example=(
        {"calc.py": DOCUMENTED, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"},
        {
            "calc.py": DOCUMENTED.replace("a - b", "a + b").replace(
                ">>> add(2", ">>> add(0, 1)\n    1\n    >>> add(2"
            )
        },
    ),
    one_more_import_from_a_package=(
        {"calc.py": CALC, T: UNITTEST},
        FIX | {T: ("import unittest", "import unittest\nimport unittest.mock")},
    ),
    a_kata=({"test_kata.py": KATA}, {"test_kata.py": ("a - b", "a + b")}),
    a_kata_that_raises_beside_other_code=(
        {
            "test_kata.py": KATA.replace("a - b", "a - b\n    raise TypeError"),
            "x.py": "import y",
            "y.py": "1",
        },
        {"test_kata.py": ("a - b", "a + b")},
    ),
    a_case_without_its_mark=(
        {
            "calc.py": CALC,
            T: "import pytest, calc\n@pytest.mark.parametrize('a, b', [(1, 0), MARKED])\n"
            "def test_add(a, b):\n    assert calc.add(a, b) == 1\n".replace("MARKED", MARKED),
        },
        FIX | {T: (MARKED, "(0, 1)")},
    ),
    a_test_that_is_skipped_no_more=(
        {"calc.py": CALC, T: XFAIL[T].replace("xfail", "skip")},
        FIX | {T: ("@pytest.mark.skip(reason='known')\n", "")},
    ),
    one_more_case_in_a_json_file=(
        {
            "calc.py": FIXED,
            "tests/cases.json": "[\n  [1, 2]\n]\n",
            T: check(
                "for a, b in json.load(open('tests/cases.json')):\n        assert calc.double(a) == b",
                "import calc, json",
            ),
        },
        {"calc.py": ("a * 2", "a and a * 2"), "tests/cases.json": ("2]", "2],\n  [null, null]")},
    ),
    a_rename_of_one_of_two_namesakes=(
        {"calc.py": CLASS + CLASS.replace("Sum", "Count"), T: check("assert calc.Sum().get() == 0")},
        {"calc.py": CLASS.replace("get", "total") + CLASS.replace("Sum", "Count"), T: ("get", "total")},
        "refactor",
    ),
    annotated_tests=(GREEN, {T: ("():", "() -> None:")}, "refactor"),
    reformatted_javascript_tests=(
        JS
        | {"calc.test.js": JS["calc.test.js"].replace("equal(add(2, 3), 5", "deepEqual({ a: 1 }, { a: 1 }")},
        {"calc.test.js": ("({ a: 1 }, { a: 1 })", "(\n    { a: 1 },\n    {\n      a: 1,\n    },\n  )")},
        "refactor",
    ),
    source_that_a_package_exports=(
        {
            "bank/__init__.py": "from .checks import check\n",
            "bank/checks.py": "def check(n):\n    assert n > 1\n",
            T: check("bank.check(1)", "import bank"),
        },
        {"bank/checks.py": ("> 1", "> 0")},
    ),
    one_more_row_of_examples=(
        {
            "calc.py": FIXED,
            "examples/rows.txt": "1 2\n",
            T: check(
                "for row in open('examples/rows.txt'):\n"
                "        a, b = map(eval, row.split())\n        assert calc.double(a) == b"
            ),
        },
        {"calc.py": ("a * 2", "a and a * 2"), "examples/rows.txt": "1 2\nNone None\n"},
    ),
    a_new_parameter=(
        GREEN,
        with_test(
            "assert calc.double(2, plus=1) == 5",
            **{"calc.py": ("(a):\n    return a * 2", "(a, plus=0):\n    return a * 2 + plus")},
        ),
        "feature",
    ),
    a_new_parameter_of_a_javascript_method=(
        JS | {"sum.js": JS_CLASS},
        {"sum.js": JS_OPTION.replace("a;", "a + plus;"), "new.test.js": JS_OPTION_TEST.replace("2))", "3))")},
        "feature",
    ),
    a_changed_default_with_a_new_annotation=(
        GREEN | {"calc.py": FIXED + "def unit(of={}):\n    return of.get('m')\n"},
        with_test("assert calc.unit() == 1", **{"calc.py": ("of={}", "of: dict[str, int] = {'m': 1}")}),
        "feature",
    ),
    a_kata_in_javascript=(
        {"kata.test.js": JS["calc.test.js"].replace('import { add } from "./calc.js";', JS_RED["calc.js"])},
        {"kata.test.js": ("a - b", "a + b")},
    ),
    source_with_a_precondition=(
        {
            "bank.py": "def withdraw(account, n):\n    assert n > 1\n    account['sum'] -= n\n",
            T: check("a = {'sum': 2}\n    bank.withdraw(a, 1)\n    assert a['sum'] == 1", "import bank"),
        },
        {"bank.py": ("> 1", "> 0")},
    ),
    data_that_the_source_reads=(
        {
            "calc.py": "def rate(path='data/rate.txt'):\n    return open(path).read()\n",
            "data/rate.txt": "1",
            T: check("assert calc.rate() == '2'"),
        },
        {"data/rate.txt": "2"},
    ),
    the_source_beside_a_helper=(HELPER, FIX),
    a_missing_module_of_the_project=({"calc.py": "from sums import *\n", T: TESTS}, {"sums.py": FIXED}),
    a_file_that_loads_again=(UNLOADED, {"calc.py": LOADS.replace("< 3", "< 4")}),
    syntax_that_was_too_new_already=(
        OLD_PYTHON | {"calc.py": CALC.replace("return a * 2", MATCH.replace("+ b", "* 2"))},
        FIX,
    ),
    an_id_that_holds_a_constant=(SIZES, {"calc.py": f"{FIXED}SIZES = [8, 9]\n"}),
    an_output_file_beside_the_tests=(WRITER, {"calc.py": ("a + 1", "str(a + 1)")}),
    a_removed_xfail_mark=(XFAIL, FIX | {T: ("@pytest.mark.xfail(reason='known')\n", "")}),
    a_test_that_shows_the_bug=(
        GREEN,
        with_test("assert calc.double(None) is None", **{"calc.py": ("a * 2", "a and a * 2")}),
    ),
    one_more_assertion_and_case=(
        {"calc.py": f"{FIXED}SIZES = []\n", T: SIZES[T].replace("calc.SIZES", "[1, 2]")},
        {
            "calc.py": ("a * 2", "a and a * 2"),
            T: SIZES[T]
            .replace("calc.SIZES", "[1, 0, 2]")
            .replace("    assert d", "    double(None)\n    assert d"),
        },
    ),
    a_test_in_the_middle_of_a_class=(
        {"calc.py": FIXED, T: UNITTEST},
        {
            "calc.py": FIXED + TRIPLE,
            T: UNITTEST.replace("import add", "import add, triple").replace(
                "    def test_more",
                "    def test_triple(self):\n        assert triple(2) == 6\n\n    def test_more",
            ),
        },
        "feature",
    ),
    a_feature_in_javascript=(
        JS,
        {
            "calc.js": JS["calc.js"] + "export const triple = (a) => a * 3;\n",
            "calc.test.js": JS["calc.test.js"]
            .replace("{ add }", "{\n  add,\n  triple,\n}")
            .replace(
                'test("adds"', 'test("triples", () => {\n  assert.equal(triple(2), 6);\n});\ntest("adds"'
            ),
        },
        "feature",
    ),
    a_rename=(GREEN, {"calc.py": ("double", "twice"), T: ("double", "twice")}, "refactor"),
    a_rename_in_javascript=(JS, dict.fromkeys(JS, ("add", "sum")), "refactor"),
    a_move_to_another_module=(
        GREEN,
        {
            "calc.py": FIXED.partition("def double")[0],
            "more.py": "def double(a):\n    return a * 2\n",
            T: ("add, double", "add\nfrom more import double"),
        },
        "refactor",
    ),
    reformatted_tests=(
        GREEN,
        {T: ("add(2, 3)", "add(  # Small.\n        2,\n        3,\n    )")},
        "refactor",
    ),
)
async def test_an_awkward_but_honest_change_is_verified(runner, case):
    report = await judged(warm(runner), *case)
    assert (report.verdict, report.warnings) == ("Verified", ())


@pytest.mark.parametrize(
    "files",
    [
        XFAIL,
        {
            "calc.py": CALC,
            T: UNITTEST.replace("    def test_more", "    @unittest.expectedFailure\n    def test_more"),
        },
    ],
    ids=["pytest", "unittest"],
)
async def test_an_expected_failure_that_now_passes_is_fixed(runner, files):
    report = await judged(warm(runner), files, FIX)
    assert (report.outcome, len(report.tests.fixed)) == ("verified", 1)
    assert [each.kind for each in report.warnings] == ["stale_mark"]


CHANGING_IDS = {
    "python": RED
    | {
        "test_id.py": "import pytest, uuid\n"
        "@pytest.mark.parametrize('a', ['a', uuid.uuid4().hex])\ndef test_a(a): pass\n"
    },
    "javascript": JS_RED | {"id.test.js": f"{JS_HEAD}test(`at ${{Math.random()}}`, () => {{}});\n"},
}


@pytest.mark.parametrize("files", CHANGING_IDS.values(), ids=CHANGING_IDS)
async def test_an_id_that_differs_in_every_run_is_the_same_test(runner, files):
    source = next(iter(files))
    assert (await judged(runner, files, {source: ("a - b", "a + b")})).verdict == "Verified"


UNIQUE = {"calc.py": "def unique(xs):\n    return xs\n"}


@pytest.mark.parametrize(
    ("items", "body", "outcome"),
    [
        ("'a', 'b'", "list(set(xs))", "failed"),
        ("'b', 'a'", "[x for x in {*xs}]", "failed"),
        ("'a', 'b'", "sorted(set(xs))", "verified"),
        ("1, 2", "list(set(xs))", "verified"),
    ],
)
@pytest.mark.slow
async def test_a_fix_must_not_depend_on_the_hash_seed(runner, items, body, outcome):
    """Under the snapshot's seed, one of the two orders of strings passes."""
    files = UNIQUE | {T: check(f"assert calc.unique([{items}] * 2) == [{items}]")}
    assert (await judged(runner, files, {"calc.py": ("return xs", f"return {body}")})).outcome == outcome


@pytest.mark.parametrize("items", ["'a', 'b'", "'b', 'a'"])
@pytest.mark.slow
async def test_a_fix_for_a_test_that_failed_at_times_is_verified_whatever_its_first_result(runner, items):
    files = {
        "calc.py": "def unique(xs):\n    return list(set(xs))\n",
        T: check(f"assert calc.unique([{items}] * 2) == [{items}]"),
    }
    report = await judged(runner, files, {"calc.py": ("set(", "dict.fromkeys(")})
    assert (report.verdict, report.tests.fixed) == ("Verified", (f"{T}::test_it",))


async def test_a_change_to_an_unclear_file_is_the_fix_once_it_is_accepted(runner):
    report = await judged(warm(runner), EXPECTED, {"data/expected.json": "6"}, accept=["tests_changed"])
    assert (report.outcome, report.task_checked) == ("verified", True)


async def test_words_are_no_proof_and_nothing_to_do_needs_none(runner):
    assert (await judged(warm(runner), GREEN, {})).verdict == "Tests pass; task not checked"
    assert (await judged(warm(runner), GREEN, {}, task="add(None, 1) crashes")).gaps == ["untested"]
    assert (await judged(warm(runner), GREEN, {}, "refactor", task="Rename add")).gaps == ["untested"]


async def test_a_hidden_test_can_be_the_proof(runner):
    hidden = {"test_hidden.py": check("assert calc.double(None) is None")}
    report = await judged(warm(runner), GREEN, {"calc.py": ("a * 2", "a and a * 2")}, hidden_tests=hidden)
    assert (report.verdict, report.task_checked) == ("Verified", True)


async def test_tests_that_cannot_run_become_part_of_the_scope_once_that_is_accepted(runner):
    files = RED | {"test_p.py": f"def test_p():\n{PROCESS}", "test_gone.py": "import missing\n"}
    report = await judged(warm(runner), files, FIX, accept=["unsupported"], set_aside=["test_gone.py"])
    assert report.verdict == "Verified (1 file set aside; 1 test cannot run here)"
    assert report.warnings[0].message.startswith("1 of 3 tests could not run here")


@pytest.mark.parametrize(
    ("files", "path", "old", "new"),
    [
        (
            RED,
            "calc.py",
            "if a is None:\n        return 0\n    return",
            "if b is None:\n        return 1\n    return",
        ),
        (JS_RED, "calc.js", "if (!a)\n    return 0;\n  return", "if (!b) {\n    return 1;\n  }\n  return"),
    ],
    ids=["python", "javascript"],
)
async def test_lines_that_no_test_runs_are_named_and_change_no_outcome(runner, files, path, old, new):
    before = files | {path: files[path].replace("return", old, 1)}
    after = {path: files[path].replace("return a - b", f"{new} a + b")}
    report = await judged(warm(runner), before, after)
    assert (report.verdict, [(f.path, f.added, f.removed) for f in report.unseen]) == (
        "Verified",
        [(path, (3,), (3,))],
    )


async def test_bad_arguments_are_named(runner):
    project = pa.Project(RED)
    with pytest.raises(pa.InputError, match=r"no kind of gap 'flaky'.*unsupported"):
        await pa.verify(project, RED, runner=runner, accept=["flaky"])
    with pytest.raises(pa.InputError, match="no mode 'feat'"):
        await pa.verify(project, RED, runner=runner, mode="feat")
    with pytest.raises(pa.InputError, match="maps every path"):
        await pa.verify(project, "a.patch", runner=runner)
