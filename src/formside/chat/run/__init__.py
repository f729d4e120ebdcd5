"""Runs a request, and streams what comes back."""
