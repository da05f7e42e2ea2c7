"""Each panel shows a part of the state. `show` is called after every change, and draws only what is new."""
