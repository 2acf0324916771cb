"""A race shows one case with a pane for each contender: live, stored or replayed."""
