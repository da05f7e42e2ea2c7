"""Tools as a user of the library writes them."""

import pocket_agent as pa

EXTRA = {"old.py": "OLD = 1\n", "junk.txt": "junk\n"}


@pa.tool
async def count_lines(context: pa.Context, path: str) -> str:
    """Count the lines of a file."""
    return str(context.files.read(path).count(b"\n"))


@pa.tool(kind="edit")
def tidy(context: pa.Context) -> pa.Outcome:
    """Fix, create, delete and move, all at once."""
    files = context.files.str_replace("calc.py", "a - b", "a + b").write("NOTES.md", "Tidied.\n")
    files = files.delete("junk.txt").move("old.py", "lib/new.py")
    return pa.Outcome("Tidied.", files.changes_since(context.files), data={"files": 5})


TIDIED = ["NOTES.md", "calc.py", "junk.txt", "lib/new.py", "old.py"]


def returning(*edits, kind="edit"):
    @pa.tool(kind=kind)
    def change() -> pa.Outcome:
        """Make the given edits."""
        return pa.Outcome("Changed.", edits)

    return change
