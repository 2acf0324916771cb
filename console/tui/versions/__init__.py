"""Editing a contender, and seeing what the new version changed."""
