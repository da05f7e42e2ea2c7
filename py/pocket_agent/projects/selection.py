"""Which files make up the project. Decided from names and sizes, before any of them is read whole."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from pocket_agent.languages import LANGUAGES
from pocket_agent.projects.entries import Entry, File, Folder, Link, Unusable
from pocket_agent.projects.git_index import GitIndex, find_target, read_index
from pocket_agent.projects.gitignore import IgnoreRules
from pocket_agent.projects.limits import (
    LARGE_FILE_BYTES,
    MAX_FILE_BYTES,
    MAX_PATH_LENGTH,
    Pacer,
    SizeLimit,
    check_entry_count,
)
from pocket_agent.projects.linking import follow
from pocket_agent.projects.skipping import (
    ENVIRONMENT_FOLDERS,
    Reason,
    Skipped,
    is_trace,
    printable,
    reason_by_listing,
    reason_by_name,
)
from pocket_agent.workspace.links import MAX_LINKS, places
from pocket_agent.workspace.patterns import original_of
from pocket_agent.workspace.project import HIDDEN_FOLDER, TASK_FILE
from pocket_agent.workspace.skipped import MADE_BY_TOOLS

_ROOT_MARKERS = {".git", "pyproject.toml", "setup.py", "setup.cfg", "package.json", "PKG-INFO", TASK_FILE}
_SOURCE_FOLDERS = {"src", "lib", *(name for language in LANGUAGES.values() for name in language.test_folders)}
# Written at build time and ignored by git, yet the package does not import without it.
_VERSION_FILES = {"_version.py", "__version__.py", "version.py"}
_NOT_PORTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\\]|^[A-Za-z]:")


async def unwrap(top: Sequence[Entry], *, is_root: bool) -> tuple[list[str], Sequence[Entry]]:
    """The wrapper folders around the project, and the listing of its root.

    One lone folder is taken for a wrapper, as in GitHub's archives. A second one, or one inside a
    folder that the person named as the root, may be the project's own, so it needs evidence.
    """
    found: tuple[list[str], Sequence[Entry]] = ([], top)
    path: list[str] = []
    listing = top
    while len(path) < 16:
        entries = [entry for entry in listing if reason_by_name(_name(entry)) is not Reason.LITTER]
        if len(entries) != 1 or not isinstance(folder := entries[0], Folder) or reason_by_name(_name(folder)):
            break
        listing = await folder.list()
        names = {entry.path for entry in listing}
        marked = bool(names & _ROOT_MARKERS)
        is_package = "__init__.py" in names and folder.path.isidentifier()
        if not marked and (is_package or folder.path.lower() in _SOURCE_FOLDERS):
            break
        doubled = path[-1:] == [folder.path]
        path = [*path, folder.path]
        if marked or doubled or names & _SOURCE_FOLDERS or (len(path) == 1 and not is_root):
            found = (path, listing)
    return found


@dataclass(frozen=True)
class _Place:
    """A folder on the way down."""

    path: str
    listing: Sequence[Entry]
    rules: IgnoreRules | None
    """None where .gitignore does not apply."""
    skip_reason: Reason | None = None
    """Why the folder would be skipped, if it is entered only for certain files in it."""


class FileSelection:
    """Walks down from the root, and sorts what it meets into `files`, `links` and `skipped`."""

    def __init__(
        self,
        include: Collection[str],
        pacer: Pacer,
        *,
        from_browser: bool = False,
        git: GitIndex | None = None,
        keeps_litter: bool = False,
    ) -> None:
        self.files: list[File] = []
        self.links: dict[str, str | Reason] = {}
        """Each with where it ends, or why it does not."""
        self.skipped: list[Skipped] = []
        # A teacher may well keep these out of git. Without them, a verdict would be on an easier task.
        self._include = {TASK_FILE, HIDDEN_FOLDER, *map(as_included, include)}
        self._keeps_litter = keeps_litter
        self._fixtures: tuple[str, ...] = ()
        """Included folders that tools would make. They come with all that tools would make inside them."""
        self._written: dict[str, str] = {}
        """The target of every link that was met, skipped or not."""
        self._secret_paths: list[str] = []
        """Links with a secret's name, or the targets of those that the browser hides."""
        self._git = git or GitIndex()
        self._from_browser = from_browser
        self._size_limit = SizeLimit()
        self._pacer = pacer
        self._seen = 0

    async def walk(self, root: Sequence[Entry], *, published: bool) -> None:
        """`published` files were chosen by their author, as an sdist's are, so none counts as ignored."""
        names = {entry.path for entry in root}
        if "pyvenv.cfg" in names:
            root = [self._outside_environment(entry) for entry in root]
        rules = None if published else IgnoreRules()
        if rules and not self._git.paths and (index := await _read_if_there(root, ".git", "index")):
            self._git = read_index(index)
        ahead = [_Place("", root, rules)]
        while ahead:
            place = ahead.pop()
            if place.rules and (gitignore := await _read_if_there(place.listing, ".gitignore")):
                place = replace(place, rules=await place.rules.adding(place.path, gitignore, self._pacer))
            self._seen += len(place.listing)
            check_entry_count(self._seen)
            for entry in sorted(place.listing, key=lambda entry: entry.path):
                if inner := await self._visit(place, entry):
                    ahead.append(inner)
                await self._pacer.pause()
        if self._from_browser and self._git.links:
            await self._skip_hidden_links()
        await self._follow_links()

    def includes(self, path: str) -> bool:
        return path.rstrip("/") in self._include

    def skip(self, path: str, reason: Reason) -> None:
        self.skipped.append(Skipped(printable(path), reason))

    async def _skip_hidden_links(self) -> None:
        """A browser lists a folder without its links. Git's index names those of a checkout."""
        files, skipped = {file.path for file in self.files}, {item.path.rstrip("/") for item in self.skipped}
        met = {place for path in files | skipped for place in places(path)}
        hidden = {}
        for link in list(self._git.links)[:MAX_LINKS]:
            if link not in met and not any(folder in skipped or folder in files for folder in places(link)):
                self.skip(link, Reason.LINK_HIDDEN)
                hidden[link] = self._git.links[link]
            await self._pacer.pause()
        await self._find_hidden_secrets(hidden, met)

    async def _find_hidden_secrets(self, hidden: dict[str, str], met: Collection[str]) -> None:
        """A link such as `.env` is not restored, but the file at its end must still be left out."""
        secret = [link for link in hidden if _reason_by_link_name(link) is Reason.SECRET]
        while secret:
            link = secret.pop()
            if link not in hidden:
                self._secret_paths.append(link)
            elif target := find_target(link, hidden.pop(link), [*met, *hidden]):
                secret.append(target)
            await self._pacer.pause()

    async def _follow_links(self) -> None:
        """What a link such as `.env` leads to is as secret under its other name."""
        secret = set()
        for link in [*self.links, *self._secret_paths]:
            end = follow(link, self._written)
            if link in self.links:
                self.links[link] = end
            elif not (isinstance(end, Reason) or self.includes(end)):
                secret.add(end)
            await self._pacer.pause()
        if secret:
            paths = (file.path for file in self.files if not self.includes(file.path))
            targets = {path for path in paths if not secret.isdisjoint(places(path))}
            self.files = [file for file in self.files if file.path not in targets]
            for path in targets:
                self.skip(path, Reason.SECRET)

    async def _visit(self, place: _Place, entry: Entry) -> _Place | None:
        path = place.path + _name(entry)
        reason = self._reason(place, entry, path) or await _reason_by_peek(entry)
        if isinstance(entry, Link):
            self._written[path] = entry.target
        if reason and not self._is_wanted(path, reason):
            self.skip(path, reason)
            if isinstance(entry, Link) and reason is Reason.SECRET:
                self._secret_paths.append(path)
        elif isinstance(entry, Link):
            self.links[path] = Reason.LINK
        elif isinstance(entry, File):
            self._size_limit.add(printable(path), entry.size)
            self.files.append(replace(entry, path=path))
        elif isinstance(entry, Folder):
            return await self._enter(place, entry, path, reason)
        return None

    async def _enter(
        self, place: _Place, folder: Folder, path: str, skip_reason: Reason | None
    ) -> _Place | None:
        try:
            listing = await folder.list()
        except OSError:
            self.skip(path, Reason.UNREADABLE)
            return None
        reason = reason_by_listing(folder.path, {entry.path for entry in listing})
        if reason and not self._is_wanted(path, reason):
            self.skip(path, reason)
            return None
        skip_reason = reason or skip_reason
        if self.includes(path) or path.startswith(self._fixtures):
            self._fixtures += (path,) * (skip_reason in MADE_BY_TOOLS and self.includes(path))
            return _Place(path, listing, rules=None)
        return _Place(path, listing, place.rules, skip_reason)

    def _reason(self, place: _Place, entry: Entry, path: str) -> Reason | None:
        if isinstance(entry, Link) and len(entry.target) > MAX_PATH_LENGTH:
            return Reason.BAD_NAME
        named = _reason_by_link_name(path) if isinstance(entry, Link) else reason_by_name(_name(entry))
        if named not in (None, Reason.SECRET) and not (named and self._is_wanted(path, named)):
            return named
        if len(path) > MAX_PATH_LENGTH or _NOT_PORTABLE.search(path):
            return Reason.BAD_NAME
        if isinstance(entry, Unusable):
            return entry.reason
        if named or place.skip_reason:
            return named or place.skip_reason
        if f"/{(original := original_of(path))}".endswith("/.docker/config.json"):
            return Reason.SECRET
        if place.rules and entry.path not in _VERSION_FILES:
            if path in self._git.ignored or place.rules.ignore(path):
                return Reason.IGNORED
            # `test_save.py` is no copy of `test.py`.
            is_copy = original != path and not any(each.is_test_file(path) for each in LANGUAGES.values())
            if is_copy and (original in self._git.ignored or place.rules.ignore(original)):
                return Reason.COPY
        return None

    def _is_wanted(self, path: str, reason: Reason) -> bool:
        if not Skipped(path, reason).can_include:
            return False
        if reason in MADE_BY_TOOLS and path.startswith(self._fixtures):
            return True
        if reason is Reason.LITTER and self._keeps_litter:
            return True
        if self.includes(path) or (reason in (Reason.IGNORED, Reason.COPY) and path in self._git.paths):
            return True
        return path.endswith("/") and any(wanted.startswith(path) for wanted in self._include)

    @staticmethod
    def _outside_environment(entry: Entry) -> Entry:
        """`python -m venv .` makes the project's root an environment too."""
        if isinstance(entry, Folder) and entry.path in ENVIRONMENT_FOLDERS:
            return Unusable(_name(entry), Reason.ENVIRONMENT)
        return entry


def as_included(given: str) -> str:
    return given.replace("\\", "/").removeprefix("./").rstrip("/")


def _name(entry: Entry) -> str:
    return f"{entry.path}/" if isinstance(entry, Folder) else entry.path


def _reason_by_link_name(link: str) -> Reason | None:
    """A link may stand for a file or a folder."""
    name = link.rpartition("/")[2]
    return reason_by_name(name) or reason_by_name(f"{name}/")


async def _reason_by_peek(entry: Entry) -> Reason | None:
    """A trace holds a whole project, so those of earlier runs could push it past the limits."""
    if isinstance(entry, File) and entry.size > LARGE_FILE_BYTES and entry.peek:
        with suppress(OSError):
            return Reason.TRACE if is_trace(await entry.peek()) else None
    return None


async def _read_if_there(listing: Sequence[Entry], name: str, *deeper: str) -> bytes | None:
    entry = next((entry for entry in listing if entry.path == name), None)
    with suppress(OSError):
        if deeper and isinstance(entry, Folder):
            return await _read_if_there(await entry.list(), *deeper)
        if not deeper and isinstance(entry, File) and entry.size <= MAX_FILE_BYTES:
            return await entry.read()
    return None
