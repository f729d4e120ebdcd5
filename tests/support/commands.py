"""The `formside` command in this process, which spares a start of Python. `Server.command` runs the real program."""

import os

from click.testing import CliRunner

from formside import cli


def formside(*arguments, data, **settings):
    unset = {name: None for name in os.environ if name.startswith("FORMSIDE_")}
    environment = unset | {"FORMSIDE_DATA": str(data), **settings}
    return CliRunner().invoke(cli.main, list(map(str, arguments)), env=environment, catch_exceptions=False)


def on(server, *arguments, **settings):
    return formside(*arguments, data=server.folder / "data", **server.environment | settings)
