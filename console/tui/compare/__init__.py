"""The Compare screen: the verdict and its evidence."""
