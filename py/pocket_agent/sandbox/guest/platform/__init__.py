"""Where Python in a browser differs from Python at home: what is made up for, and what is refused."""
