"""PyScript's entry."""

from pocket_agent.web.actions import spawn
from pocket_agent.web.app import App

app = App()
spawn(app.start())
