"""Refuses every connection and name lookup but loopback. Child processes load it through PYTHONPATH."""

import ipaddress
import sys


class OutsideConnection(BaseException):
    """Not an `Exception`, so that no client can mistake it for an outage."""


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "", "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_outside(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_local(host):
        raise OutsideConnection(f"Tests may not address {host}")


sys.addaudithook(refuse_outside)
