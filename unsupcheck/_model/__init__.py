"""Options, verdicts and stored files, as plain data."""
