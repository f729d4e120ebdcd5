"""Form.io forms: their components, conditions, JSON Logic and short scripts."""
