"""The state that hook processes share while agents run."""
