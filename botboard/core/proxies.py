"""The proxy variables. aiohttp's own reading of them would also send what is in ~/.netrc."""

import urllib.request

from yarl import URL


def for_url(url: URL) -> str | None:
    proxies = {} if urllib.request.proxy_bypass(url.authority) else urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
