"""Checks a log, from the database or from an export, in one pass and in constant memory."""

import json
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from typing import IO, Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select

from formside import serialization
from formside.audit import chain, checkpoints, export, log
from formside.audit.checkpoints import Checkpoint, Keys
from formside.audit.log import entries
from formside.i18n import _
from formside.problems import FieldError, Invalid, Problem

MAX_LINE = 64_000_000
MAX_SMALL_FILE = 1_000_000  # a key or a checkpoint

ExportLine = dict[str, Any]


class VerificationError(Problem):
    code = "not_verified"


class VerificationResult(NamedTuple):
    sequence: int
    last: Checkpoint | None


class _PendingErasure(NamedTuple):
    first: int
    covered: chain.ErasureHash


class _Verifier:
    def __init__(
        self, keys: Keys, saved_checkpoint: ExportLine | None = None, sequence: int = 0, hash: str = chain.GENESIS
    ) -> None:
        self._keys = dict(keys)
        self._retired_key_ids: set[str] = set()
        self._saved_checkpoint = saved_checkpoint
        self._erasures: dict[int, _PendingErasure] = {}  # those that entries have named, and that are still to come
        self._is_from_the_start = sequence == 0
        self.sequence, self.hash = sequence, hash
        self.last: Checkpoint | None = None

    def check_line(self, line: ExportLine) -> None:
        if self.last and self.last.lines is not None:
            raise VerificationError(
                _("Something was added after entry %(number)d, where the export ends.", number=self.sequence)
            )
        if _has_newer_format(line):
            message = _(
                "Entry %(number)d cannot be verified: the log has format %(found)d there, and this release reads "
                "format %(known)d. Either a newer Formside wrote it, or it has been changed.",
                number=self.sequence + 1,
                found=line["v"],
                known=chain.VERSION,
            )
            raise VerificationError(message)
        if line.get("kind") == "checkpoint":
            self._check_checkpoint(line)
        else:
            self._check_entry(line)

    def finish(self, workspace: str) -> VerificationResult:
        for erasure in self._erasures.values():
            raise _make_text_removed_error(erasure.first)
        if self._saved_checkpoint:
            if self._saved_checkpoint["workspace"] != workspace:
                raise VerificationError(_("The given checkpoint is of another workspace."))
            if self._saved_checkpoint["sequence"] > self.sequence:
                message = _(
                    "Entry %(number)d is missing: the log was rolled back from entry %(signed)d or later.",
                    number=self.sequence + 1,
                    signed=self._saved_checkpoint["sequence"],
                )
                raise VerificationError(message)
            if not self._is_signed(self._saved_checkpoint):
                raise VerificationError(_("The given checkpoint is not signed by a key of this log."))
        return VerificationResult(self.sequence, self.last)

    def _check_entry(self, line: ExportLine) -> None:
        number, found = self.sequence + 1, line.get("sequence")
        if found != number and isinstance(found, int):
            raise VerificationError(
                _("Entry %(number)d is missing: entry %(found)d is in its place.", number=number, found=found)
            )
        stated = line.pop("hash", None)
        unhashed: ExportLine = {
            name: line.pop(name) for name in ("text", "details", "salt", "erasedBy") if name in line
        }
        self.sequence, self.hash = number, chain.hash_entry(self.hash, chain.canonical_json(line))
        if stated != self.hash or found != number:
            raise _make_changed_error(number)
        self._check_texts(line.get("textHash"), unhashed)

        erasure = self._erasures.pop(number, None)
        if erasure and "erasedHash" not in line:
            raise _make_text_removed_error(erasure.first)
        if line.get("erasedHash") != (erasure and erasure.covered.hash) and self._is_from_the_start:
            raise VerificationError(
                _(
                    "Entry %(number)d erased other entries than those that are now marked as erased by it.",
                    number=number,
                )
            )
        if (
            self._saved_checkpoint
            and self._saved_checkpoint["sequence"] == number
            and self._saved_checkpoint["hash"] != self.hash
        ):
            message = _(
                "Entry %(number)d is not the one in the given checkpoint. The log was rolled back or rewritten.",
                number=number,
            )
            raise VerificationError(message)

    def _check_texts(self, text_hash: object, unhashed: ExportLine) -> None:
        if text_hash is None:
            is_intact = not unhashed
        elif "salt" in unhashed:
            salt = unhashed.pop("salt")
            is_intact = isinstance(salt, str) and chain.hash_texts(salt, unhashed) == text_hash
        else:
            erased_by = unhashed.pop("erasedBy", None)
            if unhashed or not (isinstance(erased_by, int) and erased_by > self.sequence):
                raise _make_text_removed_error(self.sequence)
            self._erasures.setdefault(erased_by, _PendingErasure(self.sequence, chain.ErasureHash())).covered.add(
                self.sequence
            )
            return
        if not is_intact:
            raise VerificationError(_("The text of entry %(number)d has been changed.", number=self.sequence))

    def _check_checkpoint(self, line: ExportLine) -> None:
        if str(line.get("keyId")) not in self._keys:
            raise VerificationError(
                _("The checkpoint after entry %(number)d is signed by an unknown key.", number=self.sequence)
            )
        if not self._is_signed(line) or line["keyId"] in self._retired_key_ids:
            raise VerificationError(
                _("The checkpoint after entry %(number)d has an invalid signature.", number=self.sequence)
            )
        checkpoint = serialization.parse(line, Checkpoint)
        if checkpoint.sequence > self.sequence:
            raise VerificationError(_("Entry %(number)d is missing.", number=self.sequence + 1))
        is_repeated = self.last and checkpoint.sequence == self.last.sequence and checkpoint.lines is None
        is_foreign = self.last and checkpoint.workspace != self.last.workspace
        if checkpoint.sequence < self.sequence or is_repeated or is_foreign:
            raise VerificationError(_("The checkpoint after entry %(number)d is out of place.", number=self.sequence))
        if checkpoint.hash != self.hash:
            first = self.last.sequence + 1 if self.last else 1
            raise VerificationError(
                _("Entries %(first)d to %(last)d are not as they were signed.", first=first, last=self.sequence)
            )
        if checkpoint.next_key:
            key = checkpoints.decode_public_key(checkpoint.next_key)
            self._keys[checkpoints.key_id(key)] = key
            self._retired_key_ids.add(checkpoint.key_id)
        self.last = checkpoint

    def _is_signed(self, line: ExportLine) -> bool:
        key = self._keys.get(line["keyId"])
        return key is not None and checkpoints.has_valid_signature(line, key)


def verify_database(
    connection: Connection, workspace: str, keys: Keys, saved_checkpoint: ExportLine | None = None
) -> VerificationResult:
    verifier = _Verifier(keys, saved_checkpoint)
    _check_rows(verifier, export.iter_rows(connection, workspace))
    head = log.get_head(connection, workspace)
    if head.sequence > verifier.sequence:
        raise VerificationError(_("Entry %(number)d is missing.", number=verifier.sequence + 1))
    if (head.sequence, head.hash) != (verifier.sequence, verifier.hash):
        raise _make_changed_error(min(head.sequence + 1, verifier.sequence))
    return verifier.finish(workspace)


def verify_export(file: IO[bytes], keys: Keys, saved_checkpoint: ExportLine | None = None) -> VerificationResult:
    verifier, count = _Verifier(keys, saved_checkpoint), 0
    for position, raw in enumerate(iter(partial(file.readline, MAX_LINE), b""), 1):
        if raw := raw.removeprefix(b"\xef\xbb\xbf").strip():
            if (line := _parse_line(raw)) is None:
                message = _(
                    "Line %(line)d, where entry %(number)d belongs, cannot be read.",
                    line=position,
                    number=verifier.sequence + 1,
                )
                raise VerificationError(message)
            verifier.check_line(line)
            count += 1
    if not verifier.last or verifier.last.lines is None:
        raise VerificationError(
            _(
                "The export is cut off after entry %(number)d: its closing checkpoint is missing.",
                number=verifier.sequence,
            )
        )
    if verifier.last.lines != count - 1:
        raise VerificationError(
            _("A checkpoint before entry %(number)d was added or removed.", number=verifier.sequence + 1)
        )
    return verifier.finish(verifier.last.workspace)


def verify_entries(connection: Connection, workspace: str, keys: Keys, sequences: list[int]) -> datetime | None:
    """Verify the chain from each of these entries to the next checkpoint.

    Returns the time of the last such checkpoint, or None if an entry has none after it yet.
    """
    stored = checkpoints.checkpoints
    last: Checkpoint | None = None
    for sequence in sequences:
        if last and sequence <= last.sequence:
            continue
        following = select(stored).where(stored.c.workspace == workspace, stored.c.sequence >= sequence)
        checkpoint = connection.execute(following.order_by(stored.c.sequence).limit(1)).first()
        end = checkpoint.sequence if checkpoint else sequences[-1]
        before = connection.scalar(select(entries.c.hash).filter_by(workspace=workspace, sequence=sequence - 1))
        verifier = _Verifier(keys, sequence=sequence - 1, hash=before or chain.GENESIS)
        span = select(entries).where(entries.c.workspace == workspace, entries.c.sequence.between(sequence, end))
        with connection.execute(span.order_by(entries.c.sequence).execution_options(yield_per=200)) as rows:
            _check_rows(verifier, rows)
        if not checkpoint:
            return None
        verifier.check_line(export.to_export_line(checkpoint))
        last = verifier.last
    return last.time if last else None


def read_saved_checkpoint(content: bytes) -> ExportLine:
    """Parse a checkpoint that was saved earlier, which the log must still hold."""
    try:
        if not _has_newer_format(plain := serialization.read_json(content)):
            serialization.parse(plain, Checkpoint)
            return dict(plain)
        message = _("This checkpoint has format %(found)d, from a newer Formside: upgrade this one.", found=plain["v"])
    except Invalid:
        message = _("This is not a checkpoint.")
    raise Invalid(FieldError("checkpoint", message))


def _has_newer_format(line: object) -> bool:
    return isinstance(line, dict) and isinstance(version := line.get("v"), int) and version > chain.VERSION


def _check_rows(verifier: _Verifier, rows: Iterable[export.AnyRow]) -> None:
    for row in rows:
        verifier.check_line(line := export.to_export_line(row))
        # Searches go by these columns, so an entry could be hidden by changing one.
        if export.is_entry(row) and (row[1], msgspec.to_builtins(row[2]), row[3]) != (
            line["sequence"],
            line.get("time"),
            line.get("reference"),
        ):
            raise _make_changed_error(verifier.sequence)


def _parse_line(raw: bytes) -> ExportLine | None:
    try:
        line = msgspec.json.decode(raw, type=dict)
        if chain.canonical_json(line) != raw:  # it may only be spaced otherwise
            json.loads(raw, object_pairs_hook=_refuse_duplicate_keys)
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None
    return line


def _refuse_duplicate_keys(pairs: list[tuple[str, object]]) -> None:
    """Raise `ValueError` if an object has a key twice.

    We would check one value, and another program might show the other.
    """
    if len(dict(pairs)) < len(pairs):
        raise ValueError


def _make_changed_error(number: int) -> VerificationError:
    return VerificationError(_("Entry %(number)d has been changed.", number=number))


def _make_text_removed_error(number: int) -> VerificationError:
    return VerificationError(
        _("The text of entry %(number)d was removed, and no erasure accounts for it.", number=number)
    )
