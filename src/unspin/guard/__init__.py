"""`Guard`, the breaker for agent loops in Python, and its private parts."""
