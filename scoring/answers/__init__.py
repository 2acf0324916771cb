"""Checking an answer against a reference."""
