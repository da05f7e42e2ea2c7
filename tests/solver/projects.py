"""Small projects with bugs of our own, and short ways to put the tools and the Solver to them."""

import pocket_agent as pa
from tests.warm_runner import warm


def project(source, *checks, files=None, **options):
    """`app.py`, and one test for each assertion."""
    tests = "".join(f"\n\ndef test_{n}():\n    assert {check}\n" for n, check in enumerate(checks))
    own = {"app.py": source, "test_app.py": f"from app import *\n{tests}"}
    return pa.Project(own | (files or {}), **{"timeout": 2} | options)


def clamp(**options):
    source = "def clamp(value, low, high):\n    if value < low:\n        return high\n"
    source += "    return min(value, high)\n"
    return project(source, "clamp(5, 0, 9) == 5", "clamp(-4, 0, 9) == 0", "clamp(1, 3, 8) == 3", **options)


async def use(runner, project, tool, policy="", mode="fix", **arguments):
    log = pa.start_run(project, mode=mode, policy=pa.parse_policy(policy))
    return await pa.call_tool(log, pa.call(tool, **arguments), runner=warm(runner), reviewer=pa.AutoApprove())


async def solve(runner, project, reviewer=None, policy="", **options):
    log = pa.start_run(project, policy=pa.parse_policy(policy), **options)
    await pa.run_agent(
        log, model=pa.SolverModel(), runner=warm(runner), reviewer=reviewer or pa.AutoApprove()
    )
    return log


def replies(log):
    return [event.reply for event in log.events if isinstance(event, pa.ModelReplied)]


def calls(log, name=None):
    return [call for reply in replies(log) for call in reply.calls if name in (None, call.name)]
