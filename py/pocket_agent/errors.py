"""The failures that the engine expects. Each message says what happened and what to do next."""


class InputError(ValueError):
    """A project, policy, trace or setting cannot be used."""


class ApiKeyError(InputError):
    """The API key is missing or unusable. The page and the command each say where to enter it."""


class ToolError(ValueError):
    """A call cannot be carried out. The message becomes the tool result, and the run goes on."""


class RunError(Exception):
    """The run cannot go on until a user corrects the cause. It can then be continued."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.message = message


class ModelError(RunError):
    """A model gave no usable reply, after whatever retries were worth making."""


class SandboxError(RunError):
    """The sandbox itself failed. A failure of project code is a test result instead."""

    def __init__(self, message: str) -> None:
        super().__init__("sandbox", message)
