"""What the model and the person are told: messages, the diagnosis and the report."""
