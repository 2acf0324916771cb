"""The records and contracts that every other folder shares."""
