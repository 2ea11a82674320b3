"""One adapter for each model, which its command, its study and its round trip all go through.

To add a model, subclass `Adapter` in a module here, and list it in registry.py. Each module is
imported by itself, so that a command loads only its own model.
"""
