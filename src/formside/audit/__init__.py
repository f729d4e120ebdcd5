"""The audit log: what each audited chat was asked and what it answered, with nothing that says who asked."""
