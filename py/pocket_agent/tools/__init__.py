"""The built-in tools, and how a tool is made. A model can do nothing that is not among its run's tools."""
