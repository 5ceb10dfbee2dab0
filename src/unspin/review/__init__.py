"""Running a reviewer. The engine makes the questions, and reads the answers."""
