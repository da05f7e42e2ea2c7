"""A model that needs no key and no network. It is a script, but sees only what any model sees."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from pocket_agent.core.limits import MAX_STEPS
from pocket_agent.core.messages import Prompt, Reply, Text
from pocket_agent.core.ports import OnFragment
from pocket_agent.demos.examples import example_for, words
from pocket_agent.demos.mock.examples import SCRIPTS, Script
from pocket_agent.demos.mock.memory import CALL_PREFIX, Memory, News
from pocket_agent.demos.mock.moves import Move
from pocket_agent.demos.mock.repair import TRIES, all_at_once, conclude, one_at_a_time
from pocket_agent.errors import InputError
from pocket_agent.models.profile import ModelProfile
from pocket_agent.modes import DEFAULT_TASK


@dataclass(frozen=True)
class Strategy:
    label: str
    name: str
    repair: Script


STRATEGIES: Mapping[str, Strategy] = {
    "stepwise": Strategy("Mock: one fix at a time", "mock (scripted)", one_at_a_time),
    "batch": Strategy("Mock: reads everything, fixes in one go", "batch mock (scripted)", all_at_once),
}

_REMARKS: Mapping[News, str] = {
    "interrupted": "I was stopped, so I will pick up where I left off.",
    "rejected": "The reviewer said no.",
    "denied": "The policy does not let me change that file, so I give up on it.",
    "amended": "The reviewer amended my edit, so I cannot assume what it does.",
    "undone": "The reviewer undid an edit.",
    "edited": "The reviewer changed files by hand, so I will look again.",
    "warned": "I have been warned that I am repeating myself.",
    "unproven": "I am told that the tests do not prove my work, and as a script I cannot mend that.",
    "spoken to": "I see your message, but I am a script and cannot act on it.",
}


class MockModel:
    """Fixes the demos' bugs and plays the examples. The same prompt always gets the same reply."""

    profile = ModelProfile(pricing="free")

    def __init__(self, habit: str = "stepwise") -> None:
        if habit not in STRATEGIES:
            raise InputError(
                f"The mock has no strategy called {habit!r:.40}. Choose {' or '.join(STRATEGIES)}."
            )
        self._strategy = STRATEGIES[habit]

    @property
    def name(self) -> str:
        return self._strategy.name

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        memory = Memory(prompt)
        turn = self._next_turn(memory)
        thought = " ".join([*_remarks(memory), turn.thought])
        prefix = f"{CALL_PREFIX}{len(prompt.messages)}"
        return Reply((Text(thought), *(replace(c, id=f"{prefix}_{n}") for n, c in enumerate(turn.calls))))

    def _next_turn(self, memory: Memory) -> Move:
        # A reviewer can undo or spoil edits for ever. The mock still ends the run itself.
        if memory.steps >= MAX_STEPS - 1 or (memory.warned and "undone" in memory.news):
            return conclude(memory)
        example = example_for(memory.task, memory.tools)
        return SCRIPTS.get(example.id if example else "", self._strategy.repair)(memory)


def _remarks(memory: Memory) -> list[str]:
    """What the mock says about events since its last turn, before it says what it will do."""
    remarks = [_REMARKS[news] for news in dict.fromkeys(memory.news)]
    if "rejected" in memory.news and all(memory.tries(call) >= TRIES for call in memory.last_calls):
        remarks.append("That makes twice, so I give up on that.")
    if (
        not memory.last_calls
        and not example_for(memory.task, memory.tools)
        and words(memory.task) != words(DEFAULT_TASK)
    ):
        remarks.append("As a script I cannot follow a new task, so I will fix the failing tests.")
    return remarks
