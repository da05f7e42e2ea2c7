"""Sign in with OpenRouter. The page is left for that, so the way back is kept in the tab's storage."""

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from pocket_agent.errors import InputError, ModelError
from pocket_agent.models.http.presets import OPENROUTER
from pocket_agent.models.http.remote import LISTING_SECONDS
from pocket_agent.models.openrouter_auth import exchange_code, sign_in_url
from pocket_agent.models.providers import build_model
from pocket_agent.web.state.notices import OPEN_SETTINGS
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.saved.autosave import all_saved
from pocket_agent.web.state.settings.choice import Choice
from pocket_agent.web.state.settings.stored import SETTINGS, SIGN_IN


@dataclass(frozen=True)
class PendingSignIn:
    verifier: str
    choice: dict[str, str]
    query: str
    before_shuffling: str
    """With `query`, the address that the page had."""


async def start_sign_in(page: PageState, callback_url: str, query: str, before_shuffling: str) -> str:
    """The address to go to, once all that a reload would bring back is saved. Empty if the person stays."""
    stored = page.settings.stored
    choice = Choice(**stored.providers.get(OPENROUTER.label, {"provider": OPENROUTER.label}))
    choice = replace(
        choice,
        base_url=choice.base_url.strip() or OPENROUTER.base_url,
        model=choice.model.strip() or OPENROUTER.models[0],
        habit=Choice(**stored.choice).habit,
    )
    pending = PendingSignIn(secrets.token_urlsafe(48), asdict(choice), query, before_shuffling)
    url = sign_in_url(choice.base_url, callback_url, pending.verifier)
    page.changed()
    await all_saved(page.notices)
    if any(saving.error for saving in page.savings):
        text = "Signing in leaves this page, and the browser is not saving your work. Export trace keeps it."
        if not await page.browser.ask("Leave, and lose this run?", text, "Leave"):
            return ""
    if not page.browser.tab.set(SIGN_IN, json.dumps(asdict(pending))):
        raise InputError(
            "Signing in needs the tab's storage, which this browser refuses. Paste a key instead."
        )
    return url


async def finish_sign_in(page: PageState, code: str) -> PendingSignIn | None:
    """A sign-in is good for one visit to the page, with a code or without."""
    tab = page.browser.tab
    pending = PendingSignIn(**json.loads(text)) if (text := tab.get(SIGN_IN)) else None
    tab.set(SIGN_IN, "")
    if not pending:
        page.notices.show(
            "The link held a sign-in that this tab did not start. It is ignored.", topic="settings"
        )
        return None
    choice = Choice(**pending.choice)
    try:
        if not code:
            raise InputError("OpenRouter sent no code back.")
        key = await exchange_code(choice.base_url, code, pending.verifier, page.browser.create_transport())
    except InputError as error:
        text = f"You are not signed in. {error} Try again in Settings."
        page.notices.show(text, OPEN_SETTINGS, topic="settings", is_problem=bool(code))
        return pending
    await _use(page, choice, key)
    text = (
        f"You are signed in with OpenRouter, and the model is {choice.model}. The files that it reads are "
        f"sent to {choice.origin}. Those who run free models may keep what they are sent."
    )
    page.notices.show(text, OPEN_SETTINGS, topic="settings")
    return pending


async def _use(page: PageState, choice: Choice, key: str) -> None:
    settings, transport = page.settings, page.browser.create_transport()
    settings.keys.remember(SETTINGS, choice.origin, key)
    settings.stored.choice = settings.stored.providers[choice.provider] = asdict(choice)
    settings.use_temporarily("")
    settings.save()
    model = build_model(
        OPENROUTER, model=choice.model, base_url=choice.base_url, api_key=key, transport=transport
    )
    with suppress(ModelError, TimeoutError):  # The preset's suggestions will do.
        async with asyncio.timeout(LISTING_SECONDS):
            settings.suggestions[choice.origin] = tuple(await model.list_models())
