"""Installing hooks and skills, and finding those that are installed."""
