"""Everything above the step: the record of a session, the rule that judges sessions, and outcomes."""
