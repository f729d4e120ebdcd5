"""All that uses the MCP SDK. It takes most of a second to import, so `tools.connections` does so on first use."""

import logging

# The SDK logs what servers send, which can be a user's data. Faults reach the server's page instead.
logging.getLogger("mcp").setLevel(logging.CRITICAL)
