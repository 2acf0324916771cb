"""Searching for better prompts. docs/guides/improve.md explains the method.

`plan` splits the cases, `search` drives gepa, `writer` asks a model for a prompt, and `runner` runs the trials.
"""
