"""An experiment's settings: read from flags, variables and files, and written back as a command."""
