"""A self-hosted form designer with a Copilot chat built in."""
