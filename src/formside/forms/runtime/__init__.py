"""A form while it is filled in."""
