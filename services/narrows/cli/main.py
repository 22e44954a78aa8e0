"""The entry point: finds a subcommand, and turns errors into exit statuses."""

import os
from importlib import import_module
from typing import Any

import click

from narrows.engine.errors import InvalidInput, NarrowsError

# The summaries stand here so that `narrows --help` imports no subcommand.
COMMANDS = {
    "demo": "See a whole search or survey, with no files of your own.",
    "serve": "Run all the services, or the named ones.",
    "play": "Play twenty questions in the terminal.",
    "search": "Start, follow, correct and export searches and surveys.",
    "catalog": "Show, upload, list and delete catalogs.",
    "player": "Show what is known of each player.",
    "token": "Create, list and revoke access tokens.",
    "hgr": "Measure what a person adds to a machine's search.",
    "joint": "Evaluate questions that several players answer at once.",
    "simulate": "Run the experiment that a TOML file describes.",
    "experiment": "List, watch, cancel and delete a server's experiments.",
    "study": "Run and analyse Cohen and Lake's experiment.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"narrows.cli.{cmd_name}").command
        if isinstance(command, click.Group):
            for part in command.commands.values():
                # Click would cut each summary off at the edge of the terminal.
                part.short_help = part.get_short_help_str(limit=1000)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # Click ends quietly when a reader such as `head` has had enough.
        except (NarrowsError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InvalidInput) else 1)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="narrows")
def main() -> None:
    """Find targets by asking unreliable sensors and people the most useful questions.

    The exit status is 0 for success, 1 for a failure, and 2 for bad input.
    """


# gRPC reads this as it is imported. Its own notices would otherwise land in the middle of results and logs.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
