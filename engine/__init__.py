"""Plans, runs, stores, compares and exports trials. No terminal code."""
