"""Times every command as a user runs it. See docs/speed.md."""
