"""The loop as a solver of Inspect AI, and the verdict as its scorer. The modules below are private."""

from pocket_agent.integrations.inspect.sandboxes import use_sandboxes
from pocket_agent.integrations.inspect.solver import agent, verdict
from pocket_agent.integrations.inspect.tasks import read_tasks

__all__ = ["agent", "read_tasks", "use_sandboxes", "verdict"]
