"""The runner that a program or a command is given."""

from pocket_agent.packages.installer import Packages
from pocket_agent.sandbox.frame import Frame
from pocket_agent.sandbox.runner import SandboxRunner


class NativeRunner(SandboxRunner):
    def __init__(self, frame: Frame, packages: Packages) -> None:
        super().__init__(frame, packages.restore)
        self.packages = packages
