"""The `formside` command. Each command imports what it needs, so that the quick ones stay quick."""

import asyncio
import gc
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from formside.accounts.permissions import ROLES
from formside.problems import Problem
from formside.settings import Settings

if TYPE_CHECKING:
    from formside.ops.installation import Installation

_workspace_option = click.option("--workspace", default="default", show_default=True, help="The workspace's key.")


class _ProblemReportingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Problem as problem:
            raise click.ClickException(problem.detail) from None


@click.group(cls=_ProblemReportingGroup)
@click.version_option(package_name="formside")
def main() -> None:
    """A self-hosted form designer with a Copilot chat built in."""


@main.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
@click.option("--demo", is_flag=True, help="Add the demo forms, and get the built-in model ready.")
@click.option("--workers", default=1, type=click.IntRange(1, 64), help="Processes. Several need PostgreSQL.")
def serve(host: str, port: int, demo: bool, workers: int) -> None:
    """Migrate the database and serve."""
    gc.disable()  # until the server is up: starting makes little garbage, and looking for it takes a fifth of the time
    from formside import server

    server.serve(Settings.from_environment(), host, port, demo=demo, workers=workers)


@main.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice(list(ROLES)), help="The group to put the user in.")
@click.option("--email", help="Set the user's e-mail address.")
@_workspace_option
def token(name: str, role: str, email: str | None, workspace: str) -> None:
    """Print an API token for NAME, creating the user and the workspace if they are missing."""
    from formside.accounts import people_admin, tokens
    from formside.audit import admin_log
    from formside.ops import bootstrap, installation

    with installation.open_installation(Settings.from_environment()).db.writing() as connection:
        user = bootstrap.ensure_user(connection, workspace, name, role)
        if not user.enabled:
            raise Problem(f"{name} is disabled, so a token would not work.")
        if email:
            people_admin.change_own_email(connection, user, email)
        secret = tokens.issue(connection, "api", user.id, "Command line")
        admin_log.record_admin_action(
            connection, admin_log.SystemActor(workspace), "token.issued", text=f"role: {role}"
        )
    click.echo(secret)


@main.command()
@click.argument("name")
@_workspace_option
def invite(name: str, workspace: str) -> None:
    """Print the path of a one-time link at which NAME sets a password."""
    from formside.accounts import passwords, users
    from formside.audit import admin_log

    with _open_installation(workspace).db.writing() as connection:
        if not (user := users.find_by_username(connection, workspace, name)):
            raise Problem(f"The workspace {workspace} has no user {name}.")
        secret = passwords.issue_link(connection, user)
        admin_log.record_admin_action(connection, admin_log.SystemActor(workspace), "person.invited")
    click.echo(f"/invitation/{secret}")


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path, resolve_path=True))
@click.option(
    "--language", "languages", multiple=True, default=["eng"], show_default=True, help="Tesseract's name for it."
)
def read(file: Path, languages: tuple[str, ...]) -> None:
    """Print a document's text in reading order, with a form feed between pages."""
    from formside.documents.read_command import read_file

    async def print_pages() -> bool:
        has_text, separator = False, ""
        async for text in read_file(file, languages):
            click.echo(separator + text)
            has_text, separator = has_text or bool(text.strip()), "\f"
        return has_text

    if not asyncio.run(print_pages()):
        raise Problem("No text was found in the document.")


@main.command()
@click.argument("form")
@click.option("--provider", help="A provider's key, to run with it in place of each chat's own.")
@click.option("--model", help="A model to run with, in place of each chat's own.")
@click.option("--user", help="Who asks, and so which tools and cases there are.  [default: an administrator]")
@_workspace_option
def check(form: str, provider: str | None, model: str | None, user: str | None, workspace: str) -> None:
    """Run the saved checks of FORM against its draft. Exits 1 if one fails."""
    from formside.chat.request.prepare import UnattendedOptions
    from formside.ops import check_command

    async def report() -> list[bool]:
        passes = []
        override = UnattendedOptions(provider, model)
        async for result in check_command.run(_open_installation(workspace), workspace, form, user, override):
            click.echo(check_command.format_result(result))
            passes.append(result.has_passed)
        return passes

    passes = asyncio.run(report())
    click.echo(f"{sum(passes)} of {len(passes)} passed." if passes else "The form has no checks.")
    if not all(passes):
        raise SystemExit(1)


@main.group()
def audit() -> None:
    """Export and verify the audit log."""


@audit.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_workspace_option
def export_log(file: Path, workspace: str) -> None:
    """Write the whole log to FILE as JSON Lines, ending with a checkpoint."""
    from formside.audit import admin_log, export

    _settings, db, vault = _open_installation(workspace)
    try:
        file.touch(mode=0o600)  # it holds what people wrote
        with file.open("wb") as output:
            output.writelines(export.export_log(db, vault, admin_log.SystemActor(workspace)))
    except OSError as error:
        raise Problem(f"{file} cannot be written: {error.strerror}.") from None


@audit.command("verify")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--key", type=click.File("rb"), help="The public key to trust, instead of this installation's.")
@click.option("--checkpoint", type=click.File("rb"), help="An earlier checkpoint, which the log must still hold.")
@_workspace_option
def verify_log(file: IO[bytes] | None, key: IO[bytes] | None, checkpoint: IO[bytes] | None, workspace: str) -> None:
    """Check an export, or without FILE the database. Exits 1 and names the first bad entry."""
    from formside.audit import checkpoints, verification
    from formside.ops import installation

    keys = checkpoints.from_pem(key.read(verification.MAX_SMALL_FILE)) if key else None
    saved_checkpoint = (
        verification.read_saved_checkpoint(checkpoint.read(verification.MAX_SMALL_FILE)) if checkpoint else None
    )
    if file and keys:  # this needs no installation
        result = verification.verify_export(file, keys, saved_checkpoint)
    else:
        if file and not installation.has_data(Settings.from_environment()):
            raise Problem("There is no installation here to take the public key from. Give it with --key.")
        _settings, db, vault = _open_installation(workspace)
        with db.reading() as connection:
            if file:
                result = verification.verify_export(
                    file, checkpoints.load_public_keys(connection, vault), saved_checkpoint
                )
            else:
                keys = keys or checkpoints.load_public_keys(connection, vault, workspace)
                result = verification.verify_database(connection, workspace, keys, saved_checkpoint)
    click.echo(f"Verified up to entry {result.sequence}.")
    if saved_checkpoint:
        click.echo(f"The log still holds the given checkpoint, of entry {saved_checkpoint['sequence']}.")
    if last := result.last:
        signed = f"{last.time:%Y-%m-%dT%H:%M:%SZ} with the key {last.key_id}"
        click.echo(f"The log of {last.workspace} was last signed at entry {last.sequence}, on {signed}.")


def _open_installation(workspace: str) -> "Installation":
    from formside.ops.installation import open_existing

    return open_existing(Settings.from_environment(), workspace)


@main.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path, resolve_path=True))
def write_backup(file: Path) -> None:
    """Write all the data to FILE, as it is at one moment. The server can go on."""
    from formside.ops import backup

    backup.write(settings := Settings.from_environment(), file)
    key = "FORMSIDE_SECRET_KEY" if settings.secret_key else settings.key_file
    click.echo(f"Wrote {file}.")
    click.echo(f"It cannot be used without the secret key, which is not in it. Keep a copy of {key} somewhere else.")


@main.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore_backup(file: Path) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    from formside.ops import backup, installation

    manifest = backup.restore(settings := Settings.from_environment(), file)
    click.echo(f"Restored the backup of {manifest.time:%Y-%m-%dT%H:%M:%SZ}, from Formside {manifest.release}.")
    if installation.has_key(settings, manifest.key_fingerprint):
        click.echo("The secret key is the right one.")
    else:
        click.echo(
            "The server will not start without the secret key of the installation that was backed up. "
            f"Set FORMSIDE_SECRET_KEY to it, or unset that and copy its file to {settings.key_file}."
        )


@main.command()
@click.argument("models", nargs=-1)
def download(models: tuple[str, ...]) -> None:
    """Put built-in MODELS in their folder, which can then be copied to a server without the internet."""
    from formside.ops.download_command import download_models

    download_models(models, Settings.from_environment().models, click.echo)


@main.command()
def doctor() -> None:
    """Check the database, the programs, the network, and each model and server in use. Exits 1 if one fails."""
    from formside.ops.doctor import diagnose

    async def report() -> bool:
        all_passed = True
        async for is_ok, subject, detail in diagnose(Settings.from_environment()):
            click.echo(f"{'ok  ' if is_ok else 'FAIL'}  {subject}: {detail}")
            all_passed &= is_ok
        return all_passed

    if not asyncio.run(report()):
        raise SystemExit(1)
