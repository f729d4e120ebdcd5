"""Named assistants: what one is, and where they are kept. They run on the same loop as every other chat."""
