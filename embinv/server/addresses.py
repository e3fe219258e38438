"""Where other devices reach a server, said as text and as a QR code."""

import contextlib
import ipaddress
import socket

import psutil
import segno

from embinv.errors import SettingError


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


def announce(local_url: str, others: list[str], warning: str) -> None:
    """`others` are the addresses on the network, to which the `warning` belongs."""
    print(f"The explorer is at {local_url} (Ctrl-C stops it).", flush=True)
    for url in others:
        print(f"On your network it is at {url}. {warning}".strip())
        with contextlib.suppress(UnicodeEncodeError):
            segno.make_qr(url).terminal(compact=True)
        print(flush=True)
