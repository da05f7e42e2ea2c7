"""One run in the page: its session and its review, what is typed for it, and its replay or race."""
