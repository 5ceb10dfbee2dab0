"""Reading what is stored, for a person: halts, nights and what they cost."""
