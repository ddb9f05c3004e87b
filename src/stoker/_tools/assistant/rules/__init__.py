"""The rules of `stoker check`, by theme. docs/assistant.md lists their codes."""
