"""A rewound worker gives the results of a fresh one, after any series of changes."""

import random

import pytest

from pocket_agent import Workspace
from tests.sandbox.samples import project
from tests.sandbox.test_reuse import PRINT_COUNT
from tests.sweeps import sweep

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_reuse")]

STEPS = 10
# Each passes in a clean interpreter, and fails where it has run before.
LITTER = [
    "assert not hasattr(builtins, 'left'); builtins.left = 1",
    "assert 'LEFT' not in os.environ; os.environ['LEFT'] = '1'",
    "assert json.dumps(1) == '1'; json.dumps = str.upper",
    "assert 'left' not in sys.modules; sys.modules['left'] = os",
    "open('/project/left.txt', 'x')",
    "os.mkdir('/tmp/left'); os.chdir('/tmp/left')",
    "os.symlink('/project', '/tmp/link')",
    # Inside a failing assert, a file would hold its descriptor until garbage happens to be collected.
    "p = '/project/data.txt'; old = open(p).read(); assert 'more' not in old; open(p, 'a').write('more')",
    "assert os.open('/dev/null', os.O_RDONLY) < 30; [os.open('/dev/null', os.O_RDONLY) for _ in range(30)]",
    "os.rename('/home', '/away')",
    "assert os.stat('/tmp').st_mode & 0o7; os.chmod('/tmp', 0o770)",
    "assert os.umask(0o77) != 0o77",
    "assert sys.getrecursionlimit() != 999; sys.setrecursionlimit(999)",
    "assert decimal.getcontext().prec == 28; decimal.getcontext().prec = 3",
    "assert not logging.getLogger('left').handlers; logging.getLogger('left').addHandler(logging.Handler())",
    "assert random.random() != random.Random(1).random(); random.seed(1)",
    "builtins.big = bytes(60 * 2**20); assert not any(builtins.big[::4096]); builtins.big = b'x' * 2**26",
    "import ctypes; assert ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 7)() == 7",
    "assert os.fstat(0); os.close(0)",
]
SETTINGS = [
    "",
    "filterwarnings = error",
    "addopts = --import-mode=importlib",
    "addopts = --assert=plain",
    "addopts = --doctest-modules",
    "enable_assertion_pass_hook = true",
    "python_functions = test_a check_",
    "xfail_strict = true",
]


def module(rng):
    return f'""">>> VALUE\n1\n"""\nVALUE = {rng.randint(1, 2)}\nTEXT = "\\{rng.choice("dn")}"\n'


def checks(rng):
    return (
        f"import pytest\nfrom {rng.choice('ab')} import VALUE\n"
        f"def test_a(number): assert VALUE + number == {rng.randint(2, 4)}\n"
        f"def check_b(): assert VALUE == {rng.randint(1, 2)}\n"
        f"@pytest.mark.xfail\ndef test_c(): assert VALUE == {rng.randint(1, 2)}\n"
    )


def litter(rng):
    imports = "import builtins, decimal, json, logging, os, random, sys\n"
    return imports + "".join(f"def test_a{n}(): {each}\n" for n, each in enumerate(rng.sample(LITTER, 9)))


# Whatever the seed, the versions of each of the first five are of one size.
WRITERS = {
    "a.py": module,
    "b.py": module,
    "tests/test_one.py": checks,
    "tests/test_two.py": checks,
    "conftest.py": lambda rng: f"import pytest\n@pytest.fixture\ndef number(): return {rng.randint(1, 2)}\n",
    "tests/test_zz_litter.py": litter,
    "data.txt": lambda rng: str(rng.random()),
    "pytest.ini": lambda rng: f"[pytest]\n{rng.choice(SETTINGS)}\n",
}


def change(files, rng):
    path, other = rng.choice(list(files)), rng.choice(list(WRITERS))
    match rng.choice(["edit", "edit", "edit", "settings", "swap", "delete", "rename"]):
        case "edit":
            files[other] = WRITERS[other](rng)
        case "settings":
            files["pytest.ini"] = WRITERS["pytest.ini"](rng)
        case "swap" if {"a.py", "b.py"} <= files.keys():
            files["a.py"], files["b.py"] = files["b.py"], files["a.py"]
        case "delete":
            del files[path]
        case "rename":
            files[path.replace(".py", "_moved.py")] = files.pop(path)


@pytest.mark.parametrize("seed", range(sweep(1)))
async def test_both_kinds_of_run_give_the_same_results(runner, seed):
    rng = random.Random(seed)
    files = {path: write(rng) for path, write in WRITERS.items()}
    original, seen, reused = project(files, name=f"seed {seed}"), set(), 0
    for _ in range(STEPS):
        change(files, rng)
        subject = original.with_files(Workspace(files))
        quick = await runner.run_tests(subject)
        assert quick == await runner.run_tests(subject, fresh=True), files
        seen.add(quick)
        reused += await runner.run_python(subject, PRINT_COUNT) != "1\n"
    assert len(seen) > 3 and reused > 3


@pytest.mark.parametrize("code", LITTER)
async def test_what_a_test_leaves_behind_is_gone_in_the_next_run(runner, code):
    test = f"import builtins, decimal, json, logging, os, random, sys\ndef test_it(): {code}"
    subject = project({"test_it.py": test, "data.txt": ""}, name=code)
    assert await runner.run_python(subject, PRINT_COUNT) == "1\n"
    runs = [await runner.run_tests(subject) for _ in range(2)]
    assert runs[0].results[0].passed and runs[0] == runs[1], runs
    assert await runner.run_python(subject, PRINT_COUNT) == "2\n"
