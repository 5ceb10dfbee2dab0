"""What a step means, given the steps before it."""
