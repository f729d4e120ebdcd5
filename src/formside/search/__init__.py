"""Knowledge collections, and finding the passages that answer a question."""
