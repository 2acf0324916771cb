"""Readers of file formats. They know nothing of cases, so that logs and ratings can use them too."""
