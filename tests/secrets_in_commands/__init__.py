"""Made-up commands with their secrets labelled, and how a detector does on them."""
