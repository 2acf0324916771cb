"""What the judge is shown, how its replies are read, and the scorers that ask it about answers."""
