"""Agents in any framework or language: programs whose model calls go through a recording proxy."""
