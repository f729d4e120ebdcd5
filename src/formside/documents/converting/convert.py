"""Chooses the converter for a file. The imports are late, since a worker seldom needs more than one."""

import json
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from formside import storable
from formside.documents import formats
from formside.documents.converting.pagination import split_into_pages
from formside.i18n import _

MAX_MEMORY_BYTES = 2_000_000_000


def convert_to_pages(path: Path, type: str) -> list[str]:
    try:
        with limit_memory():
            text = storable.clean_text(_convert_to_text(path, type))
    except RecursionError:
        raise formats.file_error("damaged_file", _("The parts of this file are nested too deeply.")) from None
    return split_into_pages(text, is_markdown=type != formats.TEXT)


@contextmanager
def limit_memory() -> Iterator[None]:
    """Make a small file that unfolds into a huge one end this process, before it can slow the server."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    limit = min(each for each in (*before, MAX_MEMORY_BYTES) if each != resource.RLIM_INFINITY)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _convert_to_text(path: Path, type: str) -> str:
    if type in formats.WORKBOOKS:
        from formside.documents.converting import workbook

        return workbook.convert(path, type)
    if type == formats.WORD:
        from formside.documents.converting import word

        return word.convert(path)
    if type == formats.EMAIL:
        from formside.documents.converting import mail

        return mail.convert(path.read_bytes())
    formats.check_text_size(path.stat().st_size, formats.MAX_MARKUP_BYTES)
    if type == formats.HTML:
        from formside.documents.converting import web_page

        return web_page.convert_file(path.read_bytes())
    return _decode(path.read_bytes())


def _decode(content: bytes) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError:
        raise formats.file_error("damaged_file", _("This is not text in UTF-8. Save the file as UTF-8.")) from None
