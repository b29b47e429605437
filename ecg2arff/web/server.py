"""The socket, and the server on it."""

import ipaddress
import logging
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import uvicorn

from ..errors import OptionError

logger = logging.getLogger(__name__)

_STRONG_TOKEN = 16


@contextmanager
def bound_socket(host: str, port: int, token: str | None) -> Iterator[socket.socket]:
    """Claim the port before any net is loaded. Only a token opens it beyond this machine."""
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise OptionError("the token must be ASCII letters, digits or punctuation, without spaces")
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
    except (OSError, UnicodeError):
        raise OptionError(f"--host '{host}' is no address of this machine") from None
    if not ipaddress.ip_address(address[0]).is_loopback:
        if not token:
            raise OptionError(
                f"--host {host} lets other machines in, so it needs a token: set ECG2ARFF_TOKEN "
                f"or --token to {_STRONG_TOKEN} or more random characters"
            )
        logger.warning("Photos and the token travel unencrypted; use a network that you trust")
        if len(token) < _STRONG_TOKEN:
            logger.warning("A token of fewer than %d characters can be guessed", _STRONG_TOKEN)
    with socket.socket(family, kind, protocol) as listener:
        if hasattr(socket, "SO_REUSEPORT"):  # elsewhere this option would let others take the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind(address)
        except OSError as error:
            raise OptionError(
                f"cannot listen on {host}, port {port}: {error.strerror}; change --host or --port"
            ) from None
        yield listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(app: Any, listener: socket.socket) -> None:
    """Serve until interrupted. No request is logged."""
    config = uvicorn.Config(
        app, log_level="error", access_log=False, server_header=False, timeout_graceful_shutdown=5
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
