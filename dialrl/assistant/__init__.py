"""Words in and words out: simple matching on a domain's own words, and sentence templates."""
