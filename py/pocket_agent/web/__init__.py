"""The page: its state, the panels and dialogs that show it, and the browser under them."""
