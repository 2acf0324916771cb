"""Goals: tasks written in Markdown, to be done in a workspace. docs/goals.md is the manual."""
