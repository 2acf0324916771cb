"""Statistics on plain numbers. docs/reference/verdicts.md says which method is used when, and why."""
