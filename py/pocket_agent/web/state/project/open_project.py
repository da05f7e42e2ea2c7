"""The open project: all that outlasts a run. Its files and its scope are read from the open run's log."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from pocket_agent.core.log import Log
from pocket_agent.core.policy import Policy
from pocket_agent.demos import DEMOS
from pocket_agent.demos.examples import EXAMPLES, Example, example_for
from pocket_agent.demos.starters import starter
from pocket_agent.languages import LANGUAGES
from pocket_agent.modes import DEFAULT_TASK, TaskMode
from pocket_agent.runs import start_run
from pocket_agent.web.state.links import Link, link_in
from pocket_agent.web.state.saved.projects import Change, SavedProject, leaving_alone
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import HIDDEN_FOLDER, Project

MAX_UNDO = 100
_DEMO_CODE = ("src/", "tests/")


@dataclass(eq=False)
class OpenProject:
    original: Workspace
    """The files as they were opened. The patch is made against these, however many runs there have been."""
    name: str = ""
    task: str = DEFAULT_TASK
    mode: TaskMode | None = None
    """For the next run, as the task is. A demo has none."""
    link: Link | None = None
    """The demo, or None for a person's own project."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Paths that import left out, each with the name of its reason."""
    is_written_here: bool = False
    """It began as New project, so the files as opened are nothing to compare a run with."""
    is_exercise: bool = False
    """It came as a link or an exercise file, which someone else may be going to grade."""
    accept: tuple[str, ...] = ()
    """The kinds of gap that its task accepts."""
    hidden_tests: Workspace = field(default_factory=Workspace)
    """They stay hidden, even once a run from before then has been opened."""
    earlier: tuple[Change, ...] = ()
    """What Undo takes back once the open run has no change left, the latest last."""
    is_touched: bool = False
    """The person has written in it, or has named it."""
    before_shuffling: Link | None = None
    fragment: str = ""
    """Of the link to an exercise that it came from. A reload opens that again until there is work to save."""
    includable: dict[str, Callable[[], Awaitable[None]]] = field(default_factory=dict)
    """How to import each skipped path anyway. A browser forgets picked files at a reload."""
    downloaded: Workspace | None = None
    """The files as they were last downloaded."""
    downloaded_before: Workspace | None = None

    @classmethod
    def of_saved(cls, saved: SavedProject, log: Log | None) -> "OpenProject":
        return cls(
            saved.original,
            saved.now.name,
            saved.task,
            saved.mode,
            link_in(saved.link),
            saved.skipped,
            is_written_here=saved.is_written_here,
            is_exercise=saved.is_exercise,
            accept=tuple(kind for kind in saved.now.accept if kind != "unsupported"),
            hidden_tests=Workspace() if saved.now.demo else saved.now.hidden_tests,
            earlier=saved.undo[: -len(log.changes)] if log and log.changes else saved.undo,
            is_touched=saved.is_kept,
        )

    @classmethod
    def of_run(cls, log: Log, original: Workspace, skipped: dict[str, str]) -> "OpenProject":
        """For a run that comes without its project, as a trace does."""
        start, project, link = log.start, log.start.project, None
        if project.demo in DEMOS:
            example = example_for(start.task)
            is_example = example and example.project(project.demo).files == original
            link = Link(project.demo, project.seed, example.id if example and is_example else "")
        mode = start.mode or (None if project.demo else "fix")
        is_written_here = original == starter(project.language).files
        return cls(original, project.name, start.task, mode, link, skipped, is_written_here, is_touched=True)

    @property
    def example(self) -> Example | None:
        return next((each for each in EXAMPLES if self.link and each.id == self.link.example), None)

    @property
    def is_for_planting(self) -> bool:
        return bool(self.example and self.example.plant_at)

    @property
    def typed_task(self) -> str:
        """The task, unless it came with the demo or the example."""
        return "" if self.task == (self.example.task if self.example else DEFAULT_TASK) else self.task

    @property
    def is_kept(self) -> bool:
        """Otherwise a link can make it again."""
        return self.is_touched or not self.link

    def now(self, log: Log) -> Project:
        """For the next run. Of what was accepted, only the scope and the task's own kinds outlast a run."""
        accept = (*self.accept, *{"unsupported"}.intersection(log.accepted).difference(self.accept))
        project = replace(log.project, name=self.name, accept=accept)
        return self.changed_by_hand(project, log.hand_edits) if project.demo else self._hiding(project)

    def _hiding(self, project: Project) -> Project:
        shown = {*project.files.inside(HIDDEN_FOLDER), *(p for p in self.hidden_tests if p in project.files)}
        if not shown and self.hidden_tests.keys() <= project.hidden_tests.keys():
            return project
        hidden = self.hidden_tests.overlaid(project.hidden_tests).overlaid(
            project.files.only(shown.__contains__)
        )
        return replace(project, files=project.files.only(lambda path: path not in shown), hidden_tests=hidden)

    def changed_by_hand(self, project: Project, edits: Sequence[Edit]) -> Project:
        """A demo's hidden tests fit its own code and tests, and go if those change."""
        # A planted bug is meant to be taken out again, which the hidden tests can judge.
        fitted = ("tests/",) if self.is_for_planting else _DEMO_CODE
        if project.demo and any(
            edit.path.startswith(fitted) and edit.path in self.original for edit in edits
        ):
            return replace(project, hidden_tests=Workspace())
        return project

    def is_altered_demo(self, log: Log) -> bool:
        """Run forgets which edits were by hand. But they end the hidden tests, and the mock adds no file."""
        added = (path for path in log.files if path not in self.original)
        return (
            self.is_for_planting
            or not self.now(log).hidden_tests
            or any(path.startswith(_DEMO_CODE) for path in added)
        )

    def baseline(self, log: Log) -> Workspace | None:
        """Of a project that is written here: its files before an agent's work, if there has been any."""
        has_agents_work = log.start.opened or any(change.cause != "hand_edit" for change in log.changes)
        return (
            log.start.opened or log.start.project.files if self.is_written_here and has_agents_work else None
        )

    def compared_with(self, baseline: Workspace | None) -> Workspace | None:
        return baseline if self.is_written_here else self.original

    def start_of_work(self, log: Log) -> Workspace:
        """What Check my work compares with. Who writes a project here sets its task with the last test."""
        if (files := self.compared_with(self.baseline(log))) is not None:
            return files
        files, language = log.files, LANGUAGES[log.project.language]
        for edits, _ in reversed(self.undo(log)):
            if any(language.is_test_file(edit.path) for edit in edits):
                break
            files = files.apply(*(edit.reverse() for edit in edits), undo=True)
        return files

    def idle_log(self, now: Project, baseline: Workspace | None, kept_rules: Policy | None) -> Log:
        """For work by hand until the next Run."""
        policy, opened = Policy().keeping(kept_rules), self.compared_with(baseline)
        return start_run(now, task=self.task, policy=policy, mode=self.mode, opened=opened)

    def undo(self, log: Log) -> tuple[Change, ...]:
        baseline = self.baseline(log)
        changes = (*self.earlier, *(Change(edits, baseline) for edits in log.applied))[-MAX_UNDO:]
        return leaving_alone(self.hidden_tests, changes) if self.hidden_tests else changes

    def saved(self, log: Log, run: str, typed: str) -> SavedProject:
        return SavedProject(
            original=self.original,
            skipped=self.skipped,
            is_written_here=self.is_written_here,
            is_exercise=self.is_exercise,
            now=self.now(log),
            baseline=self.baseline(log),
            kept_rules=log.policy.kept,
            undo=self.undo(log),
            typed=typed,
            task=self.task,
            mode=self.mode,
            link=self.link.query if self.link else "",
            run=run,
            is_kept=self.is_kept,
        )
