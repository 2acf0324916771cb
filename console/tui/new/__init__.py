"""The New screen: setting up a run."""
