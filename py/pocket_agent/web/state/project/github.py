"""Reads a public repository. GitHub's archives refuse CORS, so this lists its tree and fetches each file."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import quote

from pocket_agent.errors import InputError
from pocket_agent.json_text import parse
from pocket_agent.models.http.transport import Request, Transport, TransportError
from pocket_agent.projects.entries import Entry, File, Link, Unusable, as_tree
from pocket_agent.projects.git_index import blob_hash
from pocket_agent.projects.github_address import GitHubAddress
from pocket_agent.projects.importing import Imported, import_tree, select_files
from pocket_agent.projects.limits import LEAVE_OUT, MAX_PATH_LENGTH, MB
from pocket_agent.projects.skipping import Reason, printable, reason_by_name
from pocket_agent.workspace.links import MAX_LINKS
from pocket_agent.workspace.text import plural

MAX_CONNECTIONS = 6
IDLE_SECONDS = 30
_MAX_TREE_BYTES = 20 * MB
_SYMLINK = "120000"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_USE_A_ZIP = "download its zip from GitHub and use Open project"
_SMALLER = f"Paste the address of a smaller folder, or {_USE_A_ZIP} with only what the tests need."


@dataclass(frozen=True)
class _Item:
    """An entry of a tree, under GitHub's names."""

    path: str
    mode: str
    type: str
    sha: str
    size: int


@dataclass(frozen=True)
class Listing:
    address: GitHubAddress
    ref: str
    folder: str
    """Empty, or with a slash at its end."""
    items: Sequence[_Item]
    """The files, links and submodules in the folder, with paths from there."""


@dataclass(frozen=True)
class GitHub:
    """Sends no header of its own: so no key, and no preflight request, which the raw host would refuse."""

    transport: Transport
    api_url: str
    raw_url: str
    on_progress: Callable[[int, int], object] = lambda _done, _total: None
    blobs: dict[str, bytes] = field(default_factory=dict)
    """By their hash. A second try fetches only what the first did not."""

    async def list_files(self, address: GitHubAddress) -> Listing:
        for ref, path in address.candidates:
            if tree := await self._tree(address, ref):
                return await self._narrow(address, ref, path, *tree)
        ref = "" if address.rest[0] == "HEAD" else f" with a branch, tag or commit {address.rest[0]}"
        raise InputError(
            f"GitHub shows no public repository {address}{ref}. Check the address. This page never signs in "
            f"to GitHub, so if the repository is private, {_USE_A_ZIP}."
        )

    async def import_files(self, listing: Listing, *, include: Collection[str] = ()) -> Imported:
        """Skipping and the limits go by the listing alone, before the first file is fetched."""
        links = [item for item in listing.items if item.mode == _SYMLINK and _is_followed(item)]
        try:
            files = await select_files(await self._entries(listing), include)
        except InputError as error:
            raise InputError(str(error).replace(LEAVE_OUT, _SMALLER)) from None
        if 0 < len(links) <= MAX_LINKS:
            await self._fetch_all([partial(self._blob, listing, link) for link in links])
            # What a link such as `.env` leads to is skipped as well.
            files = await select_files(await self._entries(listing), include)
        await self._fetch_all([file.read for file in files])
        entries, name = await self._entries(listing), listing.address.name
        imported = await import_tree(entries, name=name, include=include, published=True)
        ref = "" if listing.ref == "HEAD" else f"@{listing.ref[:40]}"
        return replace(imported, project=replace(imported.project, name=imported.project.name + ref))

    async def _narrow(
        self, address: GitHubAddress, ref: str, path: str, items: list[_Item], truncated: bool
    ) -> Listing:
        """To the folder that `path` names, or the one that holds the file that it names."""
        kind = next((item.type for item in items if item.path == path), "") if path else "tree"
        if kind == "commit":
            raise InputError(f"{path} is a submodule. Paste the address of its own repository.")
        if not (kind or truncated):
            where = "" if ref == "HEAD" else f" at {ref}"
            raise InputError(f"{address} has no file or folder {path}{where}. Check the address.")
        path = path.rpartition("/")[0] if kind == "blob" else path
        folder = path and f"{path}/"
        if not truncated:
            inside = (item for item in items if item.path.startswith(folder))
            items = [replace(item, path=item.path.removeprefix(folder)) for item in inside]
        elif path and (tree := await self._tree(address, f"{ref}:{path}")):
            items, truncated = tree
        if truncated:
            raise InputError(f"{address} is so large that GitHub cut its list of files short. {_SMALLER}")
        return Listing(address, ref, folder, [item for item in items if item.type != "tree"])

    async def _tree(self, address: GitHubAddress, ref: str) -> tuple[list[_Item], bool] | None:
        """Its items and whether some are missing, or None if there is no such tree."""
        url = f"{self.api_url}/repos/{address}/git/trees/{quote(ref, safe='')}?recursive=1"
        status, body = await self._get(url, str(address), _MAX_TREE_BYTES, expected=(404, 409, 422))
        if status == 409:
            raise InputError(f"{address} is empty: nothing has been pushed to it yet.")
        if status != 200:
            return None
        try:
            tree = parse(body.decode())
            items = [
                _Item(
                    str(each["path"]), each["mode"], each["type"], str(each["sha"]), int(each.get("size", 0))
                )
                for each in tree["tree"]
            ]
        except (ValueError, TypeError, KeyError):
            raise InputError(
                f"The answer for {address} is not a list of files. It may have come from a proxy."
            ) from None
        return items, bool(tree.get("truncated"))

    async def _entries(self, listing: Listing) -> Sequence[Entry]:
        """Inside one folder, so that the project's root is found as Open folder finds it."""
        name = listing.folder.rstrip("/").rpartition("/")[2] or listing.address.name
        return await as_tree([self._entry(listing, item, f"{name}/{item.path}") for item in listing.items])

    def _entry(self, listing: Listing, item: _Item, path: str) -> Entry:
        data = self.blobs.get(item.sha)
        if item.type != "blob":
            return Unusable(path, Reason.SUBMODULE)
        if item.mode == _SYMLINK:
            if data is None:
                return Unusable(path, Reason.TOO_MANY_LINKS if _is_followed(item) else Reason.BAD_NAME)
            return Link(path, data.decode(errors="replace"))
        if data and data.startswith(_LFS_POINTER):
            return Unusable(path, Reason.LFS)
        return File(path, item.size, partial(self._blob, listing, item))

    async def _fetch_all(self, reads: Sequence[Callable[[], Awaitable[bytes]]]) -> None:
        waiting, done = iter(reads), 0

        async def work() -> None:
            nonlocal done
            for read in waiting:
                await read()
                done += 1
                self.on_progress(done, len(reads))

        self.on_progress(0, len(reads))
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(MAX_CONNECTIONS):
                    workers.create_task(work())
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _blob(self, listing: Listing, item: _Item) -> bytes:
        if item.sha not in self.blobs:
            path = listing.folder + item.path
            url = f"{self.raw_url}/{listing.address}/{quote(f'{listing.ref}/{path}', errors='replace')}"
            status, data = await self._get(url, printable(path), item.size, expected=(404,))
            if status != 200 or blob_hash(data) != item.sha:
                raise InputError(
                    f"{printable(path)} is not the file that GitHub listed, so the branch may just have "
                    "changed. Try again in a few minutes, or paste the address of a commit."
                )
            self.blobs[item.sha] = data
        return self.blobs[item.sha]

    async def _get(self, url: str, what: str, limit: int, *, expected: Collection[int]) -> tuple[int, bytes]:
        """Stops reading once the body is past `limit` bytes."""
        body, clock = bytearray(), asyncio.get_running_loop().time
        try:
            async with (
                asyncio.timeout(IDLE_SECONDS) as idle,
                self.transport.open(Request("GET", url, {})) as response,
            ):
                if response.status not in (200, *expected):
                    raise InputError(_http_error(response.status, response.headers, what))
                async for chunk in response.body:
                    idle.reschedule(clock() + IDLE_SECONDS)
                    body += chunk
                    if len(body) > limit:
                        break
                return response.status, bytes(body)
        except TimeoutError:
            raise InputError(
                f"GitHub sent nothing of {what} for {IDLE_SECONDS} seconds. Try again."
            ) from None
        except TransportError as error:
            raise InputError(_unreachable(error, what)) from None


def _is_followed(link: _Item) -> bool:
    """A link's target is its content. One under node_modules, say, is not worth a request."""
    folders = link.path.split("/")[:-1]
    is_skipped = any(reason_by_name(f"{name}/") not in (None, Reason.SECRET) for name in folders)
    return link.size <= MAX_PATH_LENGTH and not is_skipped


def _http_error(status: int, headers: Mapping[str, str], what: str) -> str:
    if status in (301, 302, 307, 308):
        return _unreachable(TransportError("redirect"), what)
    after, reset = headers.get("retry-after", ""), headers.get("x-ratelimit-reset", "")
    is_used_up = headers.get("x-ratelimit-remaining") == "0"
    if not (status == 429 or (status == 403 and (is_used_up or after))):
        return f"GitHub answered with HTTP {status} for {what}. Try again later, or {_USE_A_ZIP}."
    until_reset = int(reset) - time.time() if is_used_up and reset.isdecimal() else 0
    seconds = int(after) if after.isdecimal() else until_reset
    wait = f"about {plural(math.ceil(seconds / 60), 'minute')}" if seconds > 0 else "a few minutes"
    return (
        f"GitHub's rate limit is used up. Everyone on your network shares it. Try again in {wait}, "
        f"or {_USE_A_ZIP}."
    )


def _unreachable(error: TransportError, what: str) -> str:
    return {
        "offline": f"The browser is offline, so {what} could not be fetched. Connect, and try again.",
        "network": f"The connection to GitHub failed while fetching {what}. Check it, and try again.",
        "cors": f"GitHub did not let this page read {what}. That can be its rate limit, or a filter on your "
        f"network. Try again in a few minutes, or {_USE_A_ZIP}.",
        "redirect": f"{what} has moved or has been renamed. Visit it on GitHub, and paste its new address.",
    }[error.kind]
