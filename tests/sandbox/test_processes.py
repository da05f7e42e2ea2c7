"""A test can start Python, and gets its native result. Any other program makes it `unsupported`."""

import pytest

from tests.sandbox.samples import outcomes, project, result_of

FILES = {
    "pyproject.toml": '[project]\nname = "tool"\nversion = "1"\nscripts = {tool = "tool.cli:main"}\n',
    "tool/__init__.py": "",
    "tool/__main__.py": "from tool.cli import main\nraise SystemExit(main())\n",
    "tool/cli.py": """
        import sys
        GREETING = "hello"
        def main():
            if sys.argv[1:] == ["--fail"]:
                return 3
            print(GREETING, *sys.argv[1:])
        def unused():
            return 0
    """,
    "scripts/where.py": "#!/usr/bin/env python3\nimport sys; print(__name__, sys.path[0].split('/')[-1])\n",
}
IMPORTS = """
    import os, shutil, signal, subprocess, sys, time, pytest
    from subprocess import PIPE, STDOUT, Popen

    def python(*arguments, **settings):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **settings)
"""
AS_NATIVE = """
    def test_each_way_to_start(tmp_path):
        assert python("-um", "tool", "-c", "é", cwd=tmp_path).stdout == "hello -c é\\n"
        assert python("-W", "error", "scripts/where.py").stdout == "__main__ scripts\\n"
        assert python("-", input="print(1)").stdout == "1\\n"
        assert subprocess.check_output([shutil.which("tool"), "a"]) == b"hello a\\n"
        assert subprocess.getoutput("tool 'a; b'") == "hello a; b"
        assert os.waitstatus_to_exitcode(os.system("python3 -m tool --fail")) == 3

    def test_it_has_its_own_modules_and_leaves_ours(monkeypatch):
        import json, tool.cli
        monkeypatch.setattr(json, "dumps", None)
        code = "import sys; assert not {'pytest', 'asyncio', 'tool'} & sys.modules.keys();"
        code += "import json, tool.cli; tool.cli.GREETING = json.dumps(1)"
        assert python("-c", code).returncode == 0 and tool.cli.GREETING == "hello"

    def test_its_own_environment_and_folder_and_the_same_files(tmp_path):
        (tmp_path / "in").write_text("a")
        code = "import os; f = open('out', 'w'); f.write(open('in').read() + os.environ['B']); os.chdir('/')"
        before = os.getcwd(), dict(os.environ)
        python("-c", code, cwd=tmp_path, env={"B": "b"}, check=True)
        assert (tmp_path / "out").read_text() == "ab" and before == (os.getcwd(), dict(os.environ))

    def test_each_way_to_end():
        assert python("-c", "import os; os._exit(4)").returncode == 4
        assert python("-c", "raise SystemExit('no')").stderr == "no\\n"
        failed = python("-c", "1 / 0")
        assert failed.returncode == 1 and failed.stderr.splitlines()[1].startswith('  File "<string>"')
        assert python("-c", "class A: __del__ = lambda _: print(1)\\na = A()").stdout == "1\\n"
        assert python("nowhere.py").returncode == 2
        late = "import atexit, threading as t; atexit.register(print, 2); t.Timer(0.01, print, [1]).start()"
        assert python("-c", late).stdout.split() == ["1", "2"]

    def test_streams(capfd):
        subprocess.run(["tool", "there"])
        assert capfd.readouterr().out == "hello there\\n"
        first = Popen(["tool"], stdout=PIPE)
        code = "import sys; print(input().upper(), file=sys.stderr)"
        second = Popen([sys.executable, "-c", code], stdin=first.stdout, stdout=PIPE, stderr=STDOUT)
        with first, second:
            assert list(second.stdout) == [b"HELLO\\n"]

    @pytest.mark.parametrize("code", ["while True: sorted(range(10**5))", "import time; time.sleep(60)"])
    def test_a_time_limit(code):
        pytest.raises(subprocess.TimeoutExpired, python, "-c", code, timeout=0.1)

    def test_a_child_of_a_child_of_a_thread():
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            assert pool.submit(python, "-c", "import os; os.system('tool')").result().stdout == "hello\\n"

    def test_what_cannot_be_started():
        pytest.raises(FileNotFoundError, subprocess.run, ["no-such-program"])
        pytest.raises(FileNotFoundError, python, "-V", cwd="nowhere")
"""

BEYOND = """
    def test_another_program(): subprocess.run(["git", "--version"])
    def test_a_shell(): subprocess.run("tool | tool", shell=True)
    def test_the_network_in_a_child():
        assert python("-c", "import socket; socket.socket().bind(('', 0))").stdout
    def test_a_conversation():
        child = Popen(["python", "-c", "while True: print(input())"], stdin=PIPE, stdout=PIPE, bufsize=0)
        for line in b"a\\n", b"b\\n":
            child.stdin.write(line)
            assert child.stdout.readline() == line
    def test_a_child_in_the_background(tmp_path):
        with Popen([sys.executable, "-c", "open('up', 'w')"], cwd=tmp_path):
            time.sleep(0.01)
            assert (tmp_path / "up").exists()
    def test_a_server_that_would_not_have_started():
        (server := Popen(["python", "-c", "import missing"])).terminate()
        assert server.wait() < 0
    def test_a_child_that_is_left_behind(): test_a_shell.child = Popen(["tool"])
    def test_a_server_that_says_when_it_is_ready():
        with Popen(["python", "-uc", "print(1); import time; time.sleep(99)"], stdout=PIPE) as server:
            assert server.stdout.readline() == b"1\\n"
            server.kill()
    def test_a_full_pipe():
        with Popen(["python", "-c", "print('x' * 10**5)"], stdout=PIPE) as child: child.wait()
    def test_hash_seeds(): assert len({python("-V", env={"PYTHONHASHSEED": n}).stdout for n in "12"}) == 1
    def test_looking_for_a_program(): assert shutil.which("less")
    def test_falling_back_without_one():
        assert (subprocess.check_output(["cat"], input=b"a") if shutil.which("cat") else None) == b"a"
"""
BUGS = """
    def test_wrong_output(): assert python("-m", "tool").stdout == "bye"
    def test_wrong_whatever_is_installed(): assert (shutil.which("git"), 1)[1] == 2
    def test_wrong_path(): subprocess.run(["scripts/missing.py"])
"""


@pytest.mark.slow
async def test_python_runs_as_it_does_natively(runner):
    run = await runner.run_tests(project(FILES | {"test_it.py": IMPORTS + AS_NATIVE}, timeout=60))
    assert [(result.name, result.message) for result in run.results if not result.passed] == []
    assert run.passing == AS_NATIVE.count("def test_") + 1


@pytest.mark.slow
async def test_what_needs_more_is_unsupported_and_a_bug_is_still_red(runner):
    run = await runner.run_tests(project(FILES | {"test_it.py": IMPORTS + BEYOND + BUGS}, timeout=60))
    assert list(outcomes(run).values()) == ["unsupported"] * 12 + ["failed"] * 3, run.results
    assert result_of(run, "test_another_program").message.startswith("Needs the program git,")
    assert result_of(run, "test_looking_for_a_program").message.startswith("Needs the program less,")
    assert "sandbox" not in result_of(run, "test_wrong_output").message


async def test_the_verdict_sees_what_a_child_runs_reads_and_rewrites(runner):
    source = """
    def test_it():
        import tool.cli
        assert python("-m", "tool", "--fail").returncode == 3
        python("peek.py", "--in=given.txt", check=True)
    """
    peek = "import sys; open(sys.argv[1][5:]); open('answers.txt'); open('tool/cli.py', 'a').write('#')"
    files = {"test_it.py": IMPORTS + source, "peek.py": peek, "answers.txt": "3", "given.txt": ""}
    run = await runner.run_tests(project(FILES | files), fresh=True)
    assert run.passing == 1
    assert run.missed["tool/cli.py"] == {6, 8}
    assert [(each.path, each.by) for each in run.opened] == [("answers.txt", ("peek.py",))]
    assert run.rewritten == ("tool/cli.py",)


async def test_a_snippet_shows_what_its_child_prints(runner):
    assert await runner.run_python(project(FILES), "import os; os.system('tool x')") == "hello x\n"
