"""Files, paths and JSON that others wrote."""
