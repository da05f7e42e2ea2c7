"""Which of a project's symbolic links are kept. Only names are followed: nothing is read through a link."""

import re
from collections.abc import Collection, Mapping

from pocket_agent.errors import InputError
from pocket_agent.projects.skipping import Reason, Skipped, printable
from pocket_agent.workspace.links import MAX_HOPS, MAX_LINKS, Links, places


def follow(link: str, written: Mapping[str, str]) -> str | Reason:
    """Where a link ends, or why it does not. `written` has each link's target as the disk stores it."""
    here: list[str] = []
    ahead, hops = link.split("/")[::-1], 0
    while ahead:
        part = ahead.pop()
        if part == "..":
            if not here:
                return Reason.LINK_OUTSIDE
            here.pop()
        elif (target := written.get("/".join([*here, part]))) is not None:
            if re.match(r"/|[A-Za-z]:", target):
                return Reason.LINK_OUTSIDE
            if (hops := hops + 1) > MAX_HOPS:
                return Reason.LINK_LOOP
            ahead += target.split("/")[::-1]
        elif part not in ("", "."):
            here.append(part)
    return "/".join(here) or Reason.LINK_LOOP


def keep_links(
    ends: Mapping[str, str | Reason], files: Collection[str], skipped: Collection[Skipped]
) -> tuple[Links, dict[str, Reason]]:
    """The links that end at imported files, and why each of the others is left out."""
    if not ends:
        return Links(), {}
    imported = {place for path in files for place in places(path)}
    skipped_places = {item.path.rstrip("/") for item in skipped}
    holds_skipped = {place for path in skipped_places for place in places(path)}
    left_out = {link: end for link, end in ends.items() if isinstance(end, Reason)}
    for link, end in ends.items():
        if link not in left_out and end not in imported:
            shown = printable(end)
            is_skipped = shown in holds_skipped or not skipped_places.isdisjoint(places(shown))
            left_out[link] = Reason.LINK_TO_SKIPPED if is_skipped else Reason.LINK_TO_NOTHING
    links = Links({link: end for link, end in ends.items() if link not in left_out})
    if len(links) <= MAX_LINKS:
        left_out |= {link: Reason.LINK_LOOP for link in links if links.loops(link)}
        links = Links({link: end for link, end in links.items() if link not in left_out})
    try:
        links.check(files)
    except InputError:
        return Links(), left_out | dict.fromkeys(links, Reason.TOO_MANY_LINKS)
    return links, left_out
