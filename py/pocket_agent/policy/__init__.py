"""What stands between a call and the project: the person's rules, and the protection of tests."""
