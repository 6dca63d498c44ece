"""The pages that a stored notice may link to. A link outlives its release, so each of these has to go on working."""


def area(project: str, group: str | None) -> str:
    return f"/projects/{project}" + (f"/groups/{group}" if group else "")


def context_revision(area_address: str, revision_id: int) -> str:
    return f"{area_address}/context/{revision_id}"


def document(document_id: int) -> str:
    return f"/documents/{document_id}"


def routine(routine_id: int) -> str:
    return f"/routines/{routine_id}"


def turn(turn_id: int) -> str:
    return f"/turns/{turn_id}"


def task(task_id: str) -> str:
    return f"/tasks/{task_id}"


def attachment(attachment_id: str) -> str:
    return f"/api/attachments/{attachment_id}"
