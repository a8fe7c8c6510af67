"""Keeps other web sites away from the server, which any page in the user's browser can address."""

import re
import sys

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

_LOCAL_HOST = r"(127\.0\.0\.1|localhost)(:\d+)?"
# Vue compiles its templates in the browser, and Solara's page has inline scripts.
_CONTENT_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'; "
    "form-action 'none'"
)
_MISSING_ASSETS = (
    "The page cannot load, as Solara could not download its scripts from cdn.jsdelivr.net. Open "
    'the page once while online, or install them with: pip install "solara[assets]"'
)


def is_request_allowed(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    # After DNS rebinding, another site is same-origin, but its requests carry its own name.
    if not re.fullmatch(_LOCAL_HOST, host):
        return False
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return False
    # Images and scripts are requested without Origin. Another site may only link to the page.
    is_link = scope["path"] == "/" and headers.get("sec-fetch-dest") == "document"
    return is_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")


class LocalOnlyMiddleware:
    """Refuses requests of other sites, and forbids the page to contact them."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._has_reported_assets = app, False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append("content-security-policy", _CONTENT_POLICY)
                if message["status"] == 404:
                    self._report_missing_asset(scope["path"])
            await send(message)

        if scope["type"] == "lifespan" or is_request_allowed(scope):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            message = "Open the address that agentlex serve printed."
            await PlainTextResponse(message, 403)(scope, receive, send)

    def _report_missing_asset(self, path: str) -> None:
        """Solara's page would show its spinner for ever, with no reason."""
        is_script = path.startswith("/_solara/cdn/") and path.endswith(".js")
        if is_script and not self._has_reported_assets:
            self._has_reported_assets = True
            print(_MISSING_ASSETS, file=sys.stderr, flush=True)
