"""The Berkeley Function Calling Leaderboard (BFCL): its single-turn Python categories."""
