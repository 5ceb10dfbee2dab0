"""Running a plan of jobs, with one retry for a network or provider error and a halt for any other."""
