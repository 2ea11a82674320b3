"""The rewrites that the pipeline runs."""
