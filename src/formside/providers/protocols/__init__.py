"""One module for each protocol that a provider can speak."""
