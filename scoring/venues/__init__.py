"""Scoring the venues that an agent chose for a group."""
