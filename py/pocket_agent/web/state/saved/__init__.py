"""What the browser keeps: projects, and their runs."""
