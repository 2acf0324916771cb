"""Agents that are deployed elsewhere, and reached by their URL."""
