"""Forms: what a definition is, how it is checked and edited, and what its rules make of a user's values."""
