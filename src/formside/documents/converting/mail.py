"""An e-mail as Markdown: its subject, who sent it to whom and when, and its body. Attachments are only named."""

import re
from email import message_from_bytes, policy
from email.message import MIMEPart

from formside.documents import formats
from formside.documents.converting import charsets, web_page

_HEADERS = ("From", "To", "Cc", "Date")
_SOFT_BREAK = re.compile(r"(?<!^--) \r?\n(?=[^>\r\n])", re.MULTILINE)  # of format=flowed. "-- " begins a signature


def convert(content: bytes) -> str:
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(name in message for name in (*_HEADERS, "Subject")):
        raise formats.damaged_file_error()
    lines = [f"{name}: {message[name]}" for name in _HEADERS if message[name]]
    attachments = filter(_is_attachment, message.walk())
    lines += [f"Attachment, not read: {part.get_filename() or part.get_content_type()}" for part in attachments]
    subject = f"# {message['Subject']}" if message["Subject"] else ""
    return "\n\n".join([subject, "\n".join(lines), _convert_body(message)])


def _is_attachment(part: MIMEPart) -> bool:
    return bool(part.get_filename()) or part.is_attachment() or part.get_content_maintype() == "message"


def _convert_body(part: MIMEPart) -> str:
    """Convert all the text in a part. Apple Mail cuts a body into pieces, around each attachment."""
    if _is_attachment(part):
        return ""
    if part.get_content_type() == "multipart/alternative":  # whose richest version comes last
        return next(filter(str.strip, map(_convert_body, reversed([*part.iter_parts()]))), "")
    if part.is_multipart():
        return "\n\n".join(map(_convert_body, part.iter_parts()))
    if part.get_content_type() == "text/html":
        return web_page.convert(_decode(part))
    if part.get_content_type() != "text/plain":
        return ""
    if str(part.get_param("format")).lower() == "flowed":
        return _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", _decode(part))
    return _decode(part)


def _decode(part: MIMEPart) -> str:
    if encoding := part["Content-Transfer-Encoding"]:  # Python would not know it with a space after it
        part.replace_header("Content-Transfer-Encoding", encoding.strip())
    content = part.get_payload(decode=True)
    assert isinstance(content, bytes)
    formats.check_text_size(len(content), formats.MAX_MARKUP_BYTES)
    return charsets.decode(content, part.get_content_charset())
