"""Three ways to run a child, and `stopping`, the one way to end it.

`commands` runs it in the background with its output kept, `streaming` in the foreground with its output
copied, and `child` hands it this process's streams and signals.
"""
