"""`unspin supervise`: running a loop that nobody watches, within budgets, and summing it up."""
