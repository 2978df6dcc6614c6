"""Corpora and recorded dialogues, from files to arrays."""
