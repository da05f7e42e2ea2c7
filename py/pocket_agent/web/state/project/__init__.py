"""What the person does with a project: opening, editing, sharing and downloading it."""
