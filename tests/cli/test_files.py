import stat
import sys

import pytest

from pocket_agent.cli.files import write_output


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o400])
def test_an_output_that_is_replaced_keeps_its_permissions(mode, tmp_path):
    trace = tmp_path / "run.json"
    write_output(trace, b"old")
    trace.chmod(mode)
    write_output(trace, b"new")
    assert (trace.read_bytes(), stat.S_IMODE(trace.stat().st_mode)) == (b"new", mode)
    assert list(tmp_path.iterdir()) == [trace]
