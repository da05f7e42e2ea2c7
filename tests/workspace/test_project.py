import pytest

import pocket_agent as pa


def test_a_project_of_plain_dicts_and_lists_survives_a_trace():
    project = pa.Project(
        {"./a.py": "x = 1"}, hidden_tests={"test_b.py": b""}, test_paths=["a.py"], env={"A": ""}
    )
    assert project.files == {"a.py": b"x = 1"}
    assert pa.load_trace(pa.dump_trace(pa.start_run(project))).project == project


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"language": "js"}, "no language 'js'"),
        ({"test_paths": "a.py"}, "is a list of paths"),
        ({"env": ["A=1"]}, "env maps names to values"),
        ({"env": {"A B": "1"}}, "'A B' cannot name an environment variable"),
        ({"env": {"A": 1}}, "A must be one line of text"),
        ({"env": {"A": "1\0"}}, "A must be one line of text"),
        ({"env": {"A": "1"}, "language": "javascript"}, "are for Python projects"),
        ({"timeout": 0}, "timeout is 0"),
        ({"timeout": float("nan")}, "timeout is nan"),
    ],
)
def test_an_unusable_value_is_refused_at_once(options, cause):
    with pytest.raises(pa.InputError, match=cause):
        pa.Project({}, **options)
