"""The same case in one pane per contender: live, stored or replayed."""
