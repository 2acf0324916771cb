"""Other agents' logs, read as cases and trials. A format is one file, and one line in `formats`."""
