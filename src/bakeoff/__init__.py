"""Find out which LLM agent design is better on your task, by how much, at what cost and why."""

import os

__version__ = "0.1.0"

# A checkout without symlinks has plain files where the links to the top-level folders should be.
if not os.path.isdir(os.path.join(__path__[0], "console")):
    __path__.append(os.path.dirname(os.path.dirname(__path__[0])))
