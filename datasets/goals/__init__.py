"""Goals: tasks written in Markdown, to be done in a workspace. docs/reference/goals.md is the manual."""
