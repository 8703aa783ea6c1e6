"""The address at which students find the lab."""

import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import psutil

from cot_core import InputError

_MOST_CHARACTERS = 300


def is_loopback(host: str) -> bool:
    """Whether this name or address can only mean this computer."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower().rpartition(".")[2] == "localhost"


def join_link(address: str, lesson: str = "") -> str:
    """It never holds a password, and nor does its QR code."""
    try:
        parts = urlsplit(address := address.strip())
        is_sound = parts.scheme in ("http", "https") and parts.hostname and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound or len(address) > _MOST_CHARACTERS or not address.isascii() or len(address.split()) > 1:
        raise InputError("Give the address that students open, such as http://192.168.1.20:7860.")
    return f"{parts.scheme}://{parts.netloc}{parts.path or '/'}{f'?lesson={lesson}' if lesson else ''}"


def reachable(address: str) -> str:
    """The lecturer's own address, or this computer's on its network if they have the page as localhost."""
    try:
        parts = urlsplit(address := join_link(address))
    except InputError:
        return ""
    is_here = parts.hostname == "0.0.0.0" or is_loopback(parts.hostname or "")
    if not is_here or not (own := _network_address()):
        return address
    return parts._replace(netloc=f"{own}:{parts.port}" if parts.port else own).geturl()


def _network_address() -> str | None:
    """A guess, where there are several. Those of containers and virtual machines come last."""
    states = psutil.net_if_stats()
    found = [
        (name.lower().startswith(("docker", "br-", "veth", "virbr", "vmnet", "vbox", "utun", "tun")), each.address)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if each.family == socket.AF_INET and name in states and states[name].isup
        if not (ip_address(each.address).is_loopback or ip_address(each.address).is_link_local)
    ]
    return min(found, key=lambda pair: pair[0])[1] if found else None
