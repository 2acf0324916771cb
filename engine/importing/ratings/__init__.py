"""Ratings and scores that were made elsewhere, from a table with a row per trial."""
