"""Running a child process, and ending it."""
