"""A user's own table as a domain: read it, find its header, infer what each column is for."""
