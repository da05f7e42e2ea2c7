"""PyScript's entry."""

from pocket_agent.web.app import App
from pocket_agent.web.browser.actions import spawn

app = App()
spawn(app.start())
