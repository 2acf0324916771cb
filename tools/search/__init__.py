"""Search tools: over documents on this machine, and over Wikipedia."""
