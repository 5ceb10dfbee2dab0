"""What one step shows on its own: its call, its outcome and its fingerprint."""
