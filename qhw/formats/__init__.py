"""Other tools' circuit files, in and out."""
