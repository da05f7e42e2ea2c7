import stat
import sys
import tracemalloc

import pytest

from pocket_agent.cli.files import OutputFile, read_input
from pocket_agent.errors import InputError


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_an_output_that_is_replaced_keeps_its_permissions(mode, tmp_path):
    trace = tmp_path / "run.json"
    output = OutputFile(trace, print)
    output.save(b"old")
    trace.chmod(mode)
    output.save(b"new")
    assert (trace.read_bytes(), stat.S_IMODE(trace.stat().st_mode)) == (b"new", mode)
    assert list(tmp_path.iterdir()) == [trace]


def test_an_input_takes_the_memory_of_its_own_size_and_not_of_the_limit(tmp_path):
    (path := tmp_path / "run.json").write_bytes(b"{}")
    tracemalloc.start()
    try:
        assert read_input(path, 500_000_000) == b"{}"
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


def test_an_input_may_reach_the_limit_but_not_pass_it(tmp_path):
    (path := tmp_path / "run.json").write_bytes(data := b"0123456789" * 100_000)
    assert read_input(path, len(data)) == data
    path.write_bytes(data + b"!")
    with pytest.raises(InputError, match="over 1 MB"):
        read_input(path, len(data))
