"""Checks URLs, and decides which proxy a request goes through. Every HTTP client of ours asks `proxy_for`."""

import contextlib
import ipaddress
import urllib.request

from yarl import URL

from bakeoff.core.errors import UserError


def parse_url(url: str, setting: str) -> URL:
    with contextlib.suppress(ValueError):
        parsed = URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and " " not in parsed.host:
            return parsed
    # The value is left out, because it may hold a password.
    raise UserError(
        f"{setting} is not a URL. Write it as http://HOST:PORT, with the API's path if it has one."
    )


def is_loopback(url: str) -> bool:
    try:
        host = URL(url).host or ""
        address = None if host == "localhost" else ipaddress.ip_address(host)
    except ValueError:
        return False
    return address is None or address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    """The proxy that HTTPS_PROXY, HTTP_PROXY or ALL_PROXY names for this URL, unless NO_PROXY exempts it.

    A loopback address never has one: a proxy cannot reach it, and should not see what is sent to it.
    """
    target = parse_url(url, "The address")
    if is_loopback(url) or urllib.request.proxy_bypass(f"{target.host}:{target.port}"):
        return None
    proxies = urllib.request.getproxies()
    scheme = target.scheme if target.scheme in proxies else "all"
    if not (proxy := proxies.get(scheme)):
        return None
    setting = f"{scheme.upper()}_PROXY"
    if proxy.startswith("socks"):
        raise UserError(f"{setting} names a SOCKS proxy. Name an HTTP one, or add {target.host} to NO_PROXY.")
    return str(parse_url(proxy if "://" in proxy else f"http://{proxy}", setting))
