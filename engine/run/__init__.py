"""Starting, scheduling, stopping and extending runs."""
