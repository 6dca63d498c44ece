"""The installed commands. Only `serve` may import aiohttp: the others have to start fast."""
