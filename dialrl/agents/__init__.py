"""Learning algorithms. They know a simulator only through its `Spec`."""
