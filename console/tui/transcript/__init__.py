"""A trial’s events as blocks of text, for the race and for review alike."""
