"""Data that studies share with scripts."""
