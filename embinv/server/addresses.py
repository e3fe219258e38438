"""Where other devices reach a server, said as text and as a QR code."""

import contextlib
import ipaddress
import os
import socket
import webbrowser

import psutil
import segno

from embinv.errors import SettingError

_FIRST_PORT, _PORTS = 7860, 100  # as Gradio tries them


def addresses(host: str) -> list[str]:
    """Where other devices can reach a server that listens on `host`."""
    if host == "localhost":
        return []
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return [host]
    if not address.is_unspecified:
        return [] if address.is_loopback else [host]
    own = (one.address for card in psutil.net_if_addrs().values() for one in card if one.family == socket.AF_INET)
    return [one for one in own if not one.startswith(("127.", "169.254."))]


def cannot_listen(host: str, port: int | None) -> SettingError:
    where = f"{host}, port {port}" if port else host
    return SettingError(f"Cannot listen on {where}. Choose a free --port, and a --host of this machine.")


def listening(host: str, port: int | None) -> socket.socket:
    first = int(os.environ.get("GRADIO_SERVER_PORT", _FIRST_PORT))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in [port] if port else range(first, first + _PORTS):
        with contextlib.suppress(OSError, OverflowError):
            return socket.create_server((host.strip("[]"), candidate), family=family)
    raise cannot_listen(host, port)


def announce(host: str, port: int, *, encrypted: bool, browser: bool, warning: str) -> None:
    """The `warning` is for addresses on the network that are not encrypted."""
    scheme = "https" if encrypted else "http"
    own = f"{scheme}://{'localhost' if host in ('0.0.0.0', '::', '[::]') else host}:{port}/"
    print(f"The explorer is at {own} (Ctrl-C stops it).", flush=True)
    for address in [] if os.environ.get("SPACE_ID") else addresses(host):
        url = f"{scheme}://{address}:{port}/"
        print(f"On your network it is at {url}." + ("" if encrypted else f" {warning}"))
        with contextlib.suppress(UnicodeEncodeError):
            segno.make_qr(url).terminal(compact=True)
        print(flush=True)
    if browser:
        webbrowser.open(own)
