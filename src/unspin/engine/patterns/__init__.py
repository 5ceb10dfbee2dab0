"""Tables of patterns: data only."""
