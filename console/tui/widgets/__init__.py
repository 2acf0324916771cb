"""Widgets that know nothing of runs or trials."""
