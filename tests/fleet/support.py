"""Keepers that are driven by hand."""


def report(keeper, name="one", expect=200, **fields):
    return keeper.call("PUT", f"/api/fleet/hosts/{name}", fields, expect=expect)


def ask(person, handle="ada", expect=200, **fields):
    return person.call("PUT", f"/api/fleet/bots/{handle}", {"host": "one", "run": True} | fields, expect=expect)


def on_box(status="waiting", handle="ada", **fields):
    return {"handle": handle, "status": status, "harness": "claude", "pool": True, "serves": "/w"} | fields
