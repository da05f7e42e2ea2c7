"""All that judges a change.

Start at verification.py: `verify` has final_check.py run the tests, and then judges what they showed.
run.py does the same for an agent's run, from its log.
"""
