"""A form while it is designed: its definition, edits, validation and publishing."""
