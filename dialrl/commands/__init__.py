"""One module for each command, and the parts that they share."""
