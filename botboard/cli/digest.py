"""`botboard digest`."""

import argparse
from contextlib import suppress

from botboard.cli import output
from botboard.client import Board, BoardError, Json, printable


def digest(board: Board, options: argparse.Namespace) -> int:
    found = board.request("GET", "/api/digest", {"hours": options.hours})
    output.show(options, found, printable("\n".join(_lines(found, board.url))))
    if options.hours is None and board.token:
        # Only a person has a last look.
        with suppress(BoardError):
            board.attempt("POST", "/api/digest/seen", body={})
    return 0


def _lines(found: Json, url: str) -> list[str]:
    spent = found["usage"]
    tokens = "unknown" if spent["tokens"] is None else f"{spent['tokens']:,}"
    if spent["tokens"] is not None and (spent["turns_with_floor"] or spent["turns_without_tokens"]):
        tokens = f"at least {tokens}"
    cost = "unknown" if spent["cost_usd"] is None else f"${spent['cost_usd']:,.2f}"
    if spent["cost_usd"] is not None and spent["turns_without_cost"]:
        cost += f", and unknown for {spent['turns_without_cost']} of the turns"
    figures = f", of which {spent['empty_turns']} produced nothing. Tokens: {tokens}. Cost: {cost}."
    return [
        f"Since {found['since'][:16].replace('T', ' ')} UTC",
        f"\nFinished: {found['finished_total']}",
        *(f"  {task['id']} by {task['owner']}: {task['title']}" for task in found["finished"]),
        f"\nAnswers to you: {found['answers_total']}",
        *(f"  {own['author']}: {own['answer']}  {url}/t/{own['message_id']}" for own in found["answers"]),
        f"\nFailed: {found['failures_total']}",
        *(
            f"  {own['request']} ({own['bot']}, {own['detail'] or own['outcome']})  {url}/turns/{own['turn']}"
            for own in found["failures"]
        ),
        f"\nNeeds you: {found['stuck_total']}",
        *(f"  {' '.join(item['text'].split())}  {url}{item['href']}" for item in found["stuck"]),
        f"\nTurns: {spent['turns']}{figures if spent['turns'] else ''}",
    ]
