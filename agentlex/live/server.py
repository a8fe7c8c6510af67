"""Serves the live page to this machine alone."""

import os
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path
lazy import uvicorn
lazy from solara.server import starlette as solara_server

from agentlex.errors import AgentlexError, InputError
from agentlex.io.extras import require_extra
lazy from agentlex.live import page
lazy from agentlex.live.guard import LocalOnlyMiddleware
lazy from agentlex.scenario.loading import load_scenario

HOST = "127.0.0.1"
_SHUTDOWN_TIMEOUT = 2
# Solara reads these when it is imported. They replace the user's own values.
_SOLARA_SETTINGS = {
    "SOLARA_APP": "agentlex.live.page",
    "SOLARA_MODE": "production",
    "SOLARA_TELEMETRY_MIXPANEL_ENABLE": "false",
    # Otherwise it writes an identifier for its telemetry into the home directory.
    "SOLARA_TELEMETRY_SERVER_USER_ID": "none",
    # On loopback, compressing the scripts takes longer than sending them.
    "SOLARA_SERVER_HTTP_GZIP": "false",
    "SOLARA_ASSETS_PROXY": "true",
    "SOLARA_ASSETS_FONTAWESOME_ENABLED": "false",
    "SOLARA_THEME_LOADER": "plain",
    "SOLARA_THEME_SHOW_BANNER": "false",
    "SOLARA_THEME_TITLE": "agentlex",
}


def serve(
    source: str,
    overrides: Mapping[str, Any],
    plugins: Iterable[Path],
    port: int,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until Ctrl-C. `on_ready` gets the page's address. A `port` of 0 takes a free one."""
    require_extra("live", "solara", "altair", "starlette", "uvicorn")
    with _listen(port) as listener:
        scenario = load_scenario(source, overrides, plugins)
        _configure_solara()
        page.initial_scenario = scenario
        app = LocalOnlyMiddleware(solara_server.app)
        config = uvicorn.Config(
            app, log_level="error", proxy_headers=False, ws_per_message_deflate=False
        )
        server = uvicorn.Server(config)
        # Outside the main thread, uvicorn leaves Ctrl-C to this function.
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        with suppress(KeyboardInterrupt):
            while thread.is_alive() and not server.started:
                thread.join(0.05)
            if server.started:
                on_ready(f"http://{HOST}:{listener.getsockname()[1]}")
            while thread.is_alive():
                thread.join(0.5)
            raise AgentlexError("The server of the live page stopped, with the error above.")
        _stop_server(server, thread)


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"--port {port}: cannot listen on {HOST}:{port} ({os.strerror(error.errno or 0)}). "
            "Give another port, or 0 for any free one."
        ) from None


def _configure_solara() -> None:
    os.environ.update(_SOLARA_SETTINGS)
    # Solara's own cache is inside the Python installation, which may be read-only.
    cache_directory = user_cache_path("agentlex") / "solara"
    os.environ.setdefault("SOLARA_ASSETS_PROXY_CACHE_DIR", str(cache_directory))
    warnings.filterwarnings("ignore", "Cookies with samesite=none require https")


def _stop_server(server: uvicorn.Server, thread: threading.Thread) -> None:
    server.should_exit = True
    with suppress(KeyboardInterrupt):
        thread.join(_SHUTDOWN_TIMEOUT)
    if thread.is_alive() or sum(not each.daemon for each in threading.enumerate()) > 1:
        # A step cannot be interrupted, and Python would wait for its thread. It writes no file.
        sys.stdout.flush()
        os._exit(0)
