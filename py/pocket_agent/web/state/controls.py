"""Which controls can be used. It follows from the state, and from nothing else."""

from typing import Literal

from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.run.modes import Live, PageMode, Race, Replay
from pocket_agent.web.state.run.session import Session

Control = Literal[
    "run",
    "stop",
    "resume",
    "message",
    "run_tests",
    "check",
    "exercise",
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


def enabled_controls(
    mode: PageMode, session: Session, *, working: bool, masked: bool, project: OpenProject
) -> frozenset[Control]:
    log = session.log
    live, racing = isinstance(mode, Live), isinstance(mode, Race)
    idle = live and not session.running
    covered = isinstance(mode, Replay) and mode.loaded
    enabled: dict[Control, object] = {
        "run": idle,
        "stop": working,
        "resume": idle and log.agent,
        "message": live and log.agent and not masked,
        "run_tests": idle or (live and session.pending),
        "check": idle and (project.is_kept or log.changes),
        "exercise": live and project.is_exercise,
        "undo": (live and log.changes) or (idle and project.earlier),
        "edit": live and not masked,
        "project": idle,
        "auto_approve": not racing,
        "replay": live and log.steps and not masked,
        "fork": isinstance(mode, Replay),
        "race": not covered,
        "close": not live,
        "reset": not covered,
        "demo_link": not covered and project.link,
        "export": not racing,
    }
    return frozenset(control for control, is_enabled in enabled.items() if is_enabled)
