"""Files to attach."""

import struct
import zlib


def png(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + bytes([60, 90 + row % 100, 200]) * width for row in range(height))
    head = b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")


PNG = png(640, 400)


async def upload(caller, name, content, expect=201, **options):
    reply = await caller.call("POST", "/api/attachments", params={"name": name}, data=content, expect=expect, **options)
    return reply.get("attachment", reply)


async def download(caller, attachment):
    response = await caller.send("GET", attachment["url"])
    assert response.status == 200
    return await response.read()
