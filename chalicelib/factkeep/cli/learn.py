"""`factkeep learn`."""

import os
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from factkeep.cli import CommandError, Commands
from factkeep.cli._admin import command
from factkeep.cli._output import count, note, printable, shorten, show_many, status_line, to_json

if TYPE_CHECKING:
    import httpx

    from factkeep import Admin
    from factkeep.client.conversations import Model

_KEY = "FACTKEEP_LEARN_KEY"
_MODEL_SECONDS = 300
_ATTEMPTS = 4
_Row = dict[str, Any]


def register(commands: Commands) -> None:
    summary = "extract facts from recorded conversations, with a model of yours"
    parser = command(commands, "learn", summary, _learn, project=True)
    parser.add_argument("-a", "--agent", required=True, help="an agent with conversations on")
    parser.add_argument("-u", "--user", help="one user; by default, all of the project's")
    parser.add_argument(
        "--model-url",
        required=True,
        metavar="URL",
        help=f"an OpenAI-compatible API, as http://localhost:11434/v1; its key is in {_KEY}",
    )
    parser.add_argument("--model", required=True, help="the model's name there")
    parser.add_argument("--dry-run", action="store_true", help="ask the model, and save nothing")
    parser.add_argument(
        "--max-chars",
        type=int,
        default=8_000,
        metavar="N",
        help="about how much of the messages one prompt holds (default: %(default)s)",
    )


def _learn(admin: "Admin", options: Namespace) -> int:
    import httpx

    key = os.environ.get(_KEY, "").strip()
    headers = {"authorization": f"Bearer {key}"} if key else {}
    failed: list[str] = []
    with httpx.Client(headers=headers, timeout=_MODEL_SECONDS) as http:
        rows = _results(admin, options, _model(http, options), failed)
        columns = {
            "user": lambda row: row["user"],
            "status": lambda row: row["status"],
            "key": lambda row: row["key"],
            "value or reason": lambda row: row["reason"] or shorten(to_json(row["value"]), 80),
        }
        show_many(options, rows, columns, "Nothing new was learned.")
    if options.dry_run:
        note("This was a dry run: nothing was saved.")
    if failed:
        note(f"The messages of {count(len(failed), 'user')} wait for another run.")
    return 1 if failed else 0


def _results(
    admin: "Admin", options: Namespace, model: "Model", failed: list[str]
) -> Iterator[_Row]:
    from msgspec.structs import asdict

    from factkeep import BadInput

    named = options.user is not None
    users = [options.user] if named else list(admin.users_with_messages(options.project))
    for number, user in enumerate(users, 1):
        try:
            with status_line() as show:

                def progress(covered: int, number: int = number) -> None:
                    show(f"User {number:,} of {len(users):,}: {count(covered, 'message')} read")

                progress(0)
                learned = admin.act_as(options.project, options.agent, user=user).learn(
                    model,
                    dry_run=options.dry_run,
                    max_chars=options.max_chars,
                    on_progress=progress,
                )
        except BadInput as error:
            if error.code != "bad_output":
                raise
            # One user's messages must not hold up the others'.
            note(f"{user}: {error.message}")
            failed.append(user)
            continue
        yield from ({"user": user} | asdict(result) for result in learned)


def _model(http: "httpx.Client", options: Namespace) -> "Model":
    from time import sleep

    import httpx

    url = options.model_url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"

    def ask(prompt: str, schema: dict[str, Any]) -> str:
        shape = {"name": "facts", "strict": True, "schema": schema}
        body = {
            "model": options.model,
            "messages": [{"role": "user", "content": prompt}],
            "response_format": {"type": "json_schema", "json_schema": shape},
        }
        for attempt in range(_ATTEMPTS):
            sleep(2**attempt - 1)
            try:
                reply = http.post(url, json=body)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise CommandError(
                    printable(f"The model at {url} did not answer: {error}")
                ) from None
            if reply.status_code != 429 and reply.status_code < 500:
                break
        try:
            return str(reply.raise_for_status().json()["choices"][0]["message"]["content"] or "")
        except (httpx.HTTPStatusError, ValueError, LookupError, TypeError):
            said = f"The model at {url} replied {reply.status_code}: {shorten(reply.text, 300)}"
            raise CommandError(printable(said)) from None

    return ask
