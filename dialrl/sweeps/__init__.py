"""Planning a sweep, launching its jobs, and searching."""
