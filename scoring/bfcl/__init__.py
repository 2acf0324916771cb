"""Scoring tool calls by the rules of the Berkeley Function Calling Leaderboard (BFCL)."""
