"""Times every command as a user runs it. See docs/results/speed.md."""
