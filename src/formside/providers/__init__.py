"""Model providers: how each is configured, and one streamed call to it."""
