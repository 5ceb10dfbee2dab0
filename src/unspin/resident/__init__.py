"""The resident hook: a small client, and a server that saves it from importing unspin for every event."""
