"""Runs: admits a message, calls the provider and the tools, and stores and streams the answer."""
