import json

import pytest

from tests.cli.terminal import command, shop
from tests.package_index import PackageIndex, wheel, with_speedups

pytestmark = pytest.mark.slow

PROJECT = {
    "pyproject.toml": """
[project]
name = "shop"
dependencies = ["prices", "nowhere"]
[dependency-groups]
test = ["pytest==7.4.0", "checker", "sampler"]
dev = ["ruff"]
""",
    "tests/test_calc.py": "import prices, checker\ndef test_it(): assert checker.VERSION == '1.0'\n",
    "tests/test_more.py": "import pytest\ndef test_more(): pytest.importorskip('sampler')\n",
}


def test_runtime_and_test_dependencies_and_with_are_installed_and_a_replay_gets_the_same(tmp_path):
    folder = shop(tmp_path, PROJECT)
    with PackageIndex(with_speedups("prices"), wheel("checker", "2.0")) as index:
        index.distribute(wheel("checker", "1.0"))
        options = ["--index-url", index.url, "--pyodide-url", index.pyodide_url, "--json"]
        wanted = "--with", "checker<2", "--with-test-requirements"
        done = command(tmp_path, "run", folder, *wanted, "--trace", "run.json", *options)
        assert "Installed checker==1.0, prices==1.0" in done.stderr
        assert "Warning: nowhere was not installed: it is an unknown name" in done.stderr
        assert "Warning: pytest==7.4.0 clashes with the sandbox's pytest" in done.stderr
        assert "Warning: sampler was not installed: it is an unknown name" in done.stderr
        events = json.loads((tmp_path / "run.json").read_text())["events"]
        assert events[0]["project"]["dependencies"] == ["checker==1.0", "prices==1.0"]
        tests = next(event["tests"] for event in events if event["type"] == "tests_ran")
        assert [result["outcome"] for result in tests["results"]] == ["passed", "skipped"]

        index.requests.clear()
        index.files.update([wheel("prices", "9.0")])
        replayed = command(tmp_path, "replay", "run.json", *options, POCKET_AGENT_CACHE=str(tmp_path / "new"))
        assert (replayed.returncode, replayed.report["matches"]) == (0, True)
        assert sorted(index.downloads()) == [wheel("checker")[0], with_speedups("prices")[0]]
        for each in (done, replayed):
            assert "Warning: prices 1.0 is installed without its compiled part" in each.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["demo:python", "--with", "./local"], "is not a package's name"),
        (["demo:python", "--index-url", "simple"], "not a web address"),
        (["demo:python", "--pyodide-url", "full"], "distribution's URL is not a web address"),
        (["demo:javascript", "--with-test-requirements"], "--with-test-requirements installs Python"),
        (["demo:javascript", "--with", "left-pad"], "--with installs Python packages"),
    ],
)
def test_an_unusable_requirement_or_index_is_status_2(tmp_path, arguments, words):
    done = command(tmp_path, "test", *arguments, "--json")
    assert done.returncode == 2
    assert words in done.report["error"]["message"]
