"""Users' own agents, tools and scorers: finding their code, and fitting it to the contracts in core."""
