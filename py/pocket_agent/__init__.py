"""A coding agent in a jar. These names are the whole library: the modules below are private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pocket_agent.core.events import AgentStarted as AgentStarted
    from pocket_agent.core.events import ContextTrimmed as ContextTrimmed
    from pocket_agent.core.events import Decided as Decided
    from pocket_agent.core.events import Event as Event
    from pocket_agent.core.events import FilesChanged as FilesChanged
    from pocket_agent.core.events import FinalCheck as FinalCheck
    from pocket_agent.core.events import GapAccepted as GapAccepted
    from pocket_agent.core.events import LimitsChanged as LimitsChanged
    from pocket_agent.core.events import MessageSent as MessageSent
    from pocket_agent.core.events import ModelReplied as ModelReplied
    from pocket_agent.core.events import Noticed as Noticed
    from pocket_agent.core.events import PolicyChanged as PolicyChanged
    from pocket_agent.core.events import ReviewAsked as ReviewAsked
    from pocket_agent.core.events import RunEnded as RunEnded
    from pocket_agent.core.events import RunStarted as RunStarted
    from pocket_agent.core.events import TestsRan as TestsRan
    from pocket_agent.core.events import ToolReturned as ToolReturned
    from pocket_agent.core.log import Log as Log
    from pocket_agent.core.messages import Fragment as Fragment
    from pocket_agent.core.messages import Message as Message
    from pocket_agent.core.messages import Prompt as Prompt
    from pocket_agent.core.messages import Reply as Reply
    from pocket_agent.core.messages import Text as Text
    from pocket_agent.core.messages import ToolResult as ToolResult
    from pocket_agent.core.messages import ToolUse as ToolUse
    from pocket_agent.core.messages import Usage as Usage
    from pocket_agent.core.ports import AutoApprove as AutoApprove
    from pocket_agent.core.ports import Model as Model
    from pocket_agent.core.ports import Review as Review
    from pocket_agent.core.ports import Reviewer as Reviewer
    from pocket_agent.core.ports import Runner as Runner
    from pocket_agent.core.ports import Verdict as Verdict
    from pocket_agent.core.tool import Outcome as Outcome
    from pocket_agent.demos.mock.model import MockModel as MockModel
    from pocket_agent.errors import InputError as InputError
    from pocket_agent.errors import ModelError as ModelError
    from pocket_agent.errors import SandboxError as SandboxError
    from pocket_agent.errors import ToolError as ToolError
    from pocket_agent.models.anthropic import AnthropicModel as AnthropicModel
    from pocket_agent.models.openai_chat import OpenAIChatModel as OpenAIChatModel
    from pocket_agent.models.openai_responses import OpenAIResponsesModel as OpenAIResponsesModel
    from pocket_agent.models.profile import ModelProfile as ModelProfile
    from pocket_agent.models.scripted import ScriptedModel as ScriptedModel
    from pocket_agent.models.scripted import call as call
    from pocket_agent.modes import DEFAULT_TASK as DEFAULT_TASK
    from pocket_agent.modes import MODES as MODES
    from pocket_agent.modes import TaskMode as TaskMode
    from pocket_agent.native.loading import load_project as load_project
    from pocket_agent.native.loading import load_task as load_task
    from pocket_agent.native.sandbox import open_sandbox as open_sandbox
    from pocket_agent.native.transport import HttpxTransport as HttpxTransport
    from pocket_agent.projects.patch import make_patch as make_patch
    from pocket_agent.runs import call_tool as call_tool
    from pocket_agent.runs import run_agent as run_agent
    from pocket_agent.runs import start_run as start_run
    from pocket_agent.sandbox.frame import WorkerEvent as WorkerEvent
    from pocket_agent.sandbox.ports import Jobs as Jobs
    from pocket_agent.sandbox.ports import Sandbox as Sandbox
    from pocket_agent.sandbox.ports import SandboxWrapper as SandboxWrapper
    from pocket_agent.sandbox.progress import Progress as Progress
    from pocket_agent.solver.model import SolverModel as SolverModel
    from pocket_agent.toolbox import parse_policy as parse_policy
    from pocket_agent.tools.context import Context as Context
    from pocket_agent.tools.define import tool as tool
    from pocket_agent.tools.paging import page as page
    from pocket_agent.traces.file import dump_trace as dump_trace
    from pocket_agent.traces.file import load_trace as load_trace
    from pocket_agent.traces.replay import ReplayReport as ReplayReport
    from pocket_agent.traces.replay import replay as replay
    from pocket_agent.traces.timeline import fork as fork
    from pocket_agent.verdict.comparison import compare as compare
    from pocket_agent.verdict.comparison import turned_green as turned_green
    from pocket_agent.verdict.report import Report as Report
    from pocket_agent.verdict.summary import Summary as Summary
    from pocket_agent.verdict.summary import summarise as summarise
    from pocket_agent.verdict.verification import verify as verify
    from pocket_agent.workspace.edits import Edit as Edit
    from pocket_agent.workspace.files import Workspace as Workspace
    from pocket_agent.workspace.project import GAPS as GAPS
    from pocket_agent.workspace.project import Project as Project
    from pocket_agent.workspace.results import TestResult as TestResult
    from pocket_agent.workspace.results import TestRun as TestRun
    from pocket_agent.workspace.text import decode_text as decode_text
    from pocket_agent.workspace.text import listed as listed
    from pocket_agent.workspace.text import plural as plural

# Each is imported on first use: the page lacks the native modules, and must start quickly.
_EXPORTS = {
    "core.events": "AgentStarted ContextTrimmed Decided Event FilesChanged FinalCheck GapAccepted "
    "LimitsChanged MessageSent ModelReplied Noticed PolicyChanged ReviewAsked RunEnded RunStarted TestsRan "
    "ToolReturned",
    "core.log": "Log",
    "core.messages": "Fragment Message Prompt Reply Text ToolResult ToolUse Usage",
    "core.ports": "AutoApprove Model Review Reviewer Runner Verdict",
    "workspace.results": "TestResult TestRun",
    "core.tool": "Outcome",
    "tools.context": "Context",
    "demos.mock.model": "MockModel",
    "errors": "InputError ModelError SandboxError ToolError",
    "models.anthropic": "AnthropicModel",
    "models.openai_chat": "OpenAIChatModel",
    "models.openai_responses": "OpenAIResponsesModel",
    "models.scripted": "ScriptedModel call",
    "native.loading": "load_project load_task",
    "native.sandbox": "open_sandbox",
    "native.transport": "HttpxTransport",
    "projects.patch": "make_patch",
    "runs": "call_tool run_agent start_run",
    "toolbox": "parse_policy",
    "solver.model": "SolverModel",
    "tools.define": "tool",
    "traces.file": "dump_trace load_trace",
    "traces.replay": "ReplayReport replay",
    "traces.timeline": "fork",
    "verdict.report": "Report",
    "verdict.verification": "verify",
    "verdict.summary": "Summary summarise",
    "workspace.edits": "Edit",
    "workspace.files": "Workspace",
    "workspace.project": "GAPS Project",
    "modes": "DEFAULT_TASK MODES TaskMode",
    "models.profile": "ModelProfile",
    "sandbox.ports": "Jobs Sandbox SandboxWrapper",
    "sandbox.progress": "Progress",
    "sandbox.frame": "WorkerEvent",
    "verdict.comparison": "compare turned_green",
    "workspace.text": "decode_text listed plural",
    "tools.paging": "page",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = found = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        return found

    def __dir__() -> list[str]:
        return __all__
