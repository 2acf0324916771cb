"""The Runs screen: finding a stored run or trial."""
