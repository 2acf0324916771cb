"""Reading the answer in a model's reply, for agents and scorers. Start at `extraction.extract`."""
