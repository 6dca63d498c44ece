"""Requests that the board makes itself: which proxy each takes, and why one failed."""

import asyncio
import urllib.request

import aiohttp
from yarl import URL

FAILURES = (aiohttp.ClientError, asyncio.TimeoutError, ValueError)


class UnsupportedProxy(ValueError):
    pass


def proxy_for(url: URL) -> str | None:
    """aiohttp's own reading of the proxy variables would also send what is in ~/.netrc."""
    proxies = {} if urllib.request.proxy_bypass(url.authority) else urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        return f"http://{proxy}"
    if proxy and not proxy.lower().startswith(("http://", "https://")):
        raise UnsupportedProxy
    return proxy


def why_not(error: Exception) -> str:
    """The error's own words may hold a secret address, or the proxy's password."""
    match error:
        case UnsupportedProxy():
            return "the proxy variable names a SOCKS or other proxy, and only HTTP ones can be used"
        case aiohttp.ClientSSLError():
            return "it does not speak HTTPS, or its certificate is not trusted"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy failed with {error.status}"
        case aiohttp.ClientProxyConnectionError():
            return "the proxy failed"
        case asyncio.TimeoutError():
            return "it gave no answer in time"
    return "the connection failed"
