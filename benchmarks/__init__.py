"""qhw beside its peers. README.md in this folder says how to run all of it, or one part."""
