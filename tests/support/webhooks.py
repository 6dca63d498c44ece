import hashlib
import hmac
import json

SECRET = "signs-the-hooks"


async def hook(board, path, event, secret=SECRET):
    """With no secret it is signed as Gitea then signs it."""
    body = json.dumps(event).encode()
    signature = "sha256=" + (secret and hmac.new(secret.encode(), body, hashlib.sha256).hexdigest())
    return (await board.send("POST", f"{path}/webhook", data=body, headers={"X-Hub-Signature-256": signature})).status
