"""What to change: a search over remedies, and the confirmation of those that win."""
