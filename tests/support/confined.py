"""`formside`, for generated input: it starts no MCP server or model, and connects only to `ALLOWED_URL`."""

import os
from unittest.mock import patch

import httpx2

from formside import cli, outbound
from formside.outbound.transport import AiohttpTransport

send = AiohttpTransport.handle_async_request


async def send_if_allowed(transport, request):
    if outbound.parse_origin(str(request.url)) != outbound.parse_origin(os.environ["ALLOWED_URL"]):
        raise httpx2.ConnectError("confined")
    return await send(transport, request)


if __name__ == "__main__":
    with (
        patch.object(AiohttpTransport, "handle_async_request", send_if_allowed),
        patch("formside.tools.mcp.transports.Transport.open", side_effect=OSError("confined")),
        patch("formside.providers.builtin.supervisor._spawn", side_effect=OSError("confined")),
    ):
        cli.main()
