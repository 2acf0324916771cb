"""Statistics on plain numbers. docs/verdicts.md says which method is used when, and why."""
