"""Other agents' logs, read as cases and trials. To add a format, write one file and list it in `formats.py`."""
