"""What stands between a call and the project: the user's rules, and the protection of tests."""
