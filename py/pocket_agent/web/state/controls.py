"""Which controls can be used. It follows from the state, and from nothing else."""

from typing import TYPE_CHECKING, Literal

from pocket_agent.web.state.run.modes import Live, Race, Replay

if TYPE_CHECKING:
    from pocket_agent.web.state.page import PageState

Control = Literal[
    "run",
    "stop",
    "resume",
    "message",
    "run_tests",
    "undo",
    "edit",
    "project",
    "auto_approve",
    "replay",
    "fork",
    "race",
    "close",
    "reset",
    "demo_link",
    "export",
]


def enabled_controls(page: "PageState") -> frozenset[Control]:
    mode, session, log = page.mode, page.session, page.session.log
    live, racing = isinstance(mode, Live), isinstance(mode, Race)
    idle = live and not session.running
    covered = isinstance(mode, Replay) and mode.loaded
    enabled: dict[Control, object] = {
        "run": idle,
        "stop": page.busy or any(each.working for each in page.sessions),
        "resume": idle and log.agent,
        "message": live and log.agent and not page.masked,
        "run_tests": idle or (live and session.pending),
        "undo": live and log.changes,
        "edit": live and not page.masked,
        "project": idle,
        "auto_approve": not racing,
        "replay": live and log.steps and not page.masked,
        "fork": isinstance(mode, Replay),
        "race": not covered,
        "close": not live,
        "reset": not covered,
        "demo_link": not covered and page.project.link,
        "export": not racing,
    }
    return frozenset(control for control, is_enabled in enabled.items() if is_enabled)
