"""An e-mail as Markdown: its subject, who sent it to whom and when, and its body. Attachments are only named."""

from email import message_from_bytes, policy
from email.message import MIMEPart

from formside.documents import formats
from formside.documents.converting import web_page

_HEADERS = ("From", "To", "Cc", "Date")


def convert(content: bytes) -> str:
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
    if not any(name in message for name in (*_HEADERS, "Subject")):
        raise formats.damaged_file_error()
    lines = [f"{name}: {message[name]}" for name in _HEADERS if message[name]]
    parts = [part for part in message.walk() if part.get_filename() or part.get_content_maintype() == "message"]
    lines += [f"Attachment, not read: {part.get_filename() or part.get_content_type()}" for part in parts]
    body = message.get_body(("html", "plain"))
    subject = f"# {message['Subject']}" if message["Subject"] else ""
    return "\n\n".join([subject, "\n".join(lines), _convert_body(body) if body else ""])


def _convert_body(body: MIMEPart) -> str:
    if encoding := body["Content-Transfer-Encoding"]:  # Python would not know it with a space after it
        body.replace_header("Content-Transfer-Encoding", encoding.strip())
    content = body.get_payload(decode=True)
    assert isinstance(content, bytes)
    formats.check_size(len(content), formats.MAX_MARKUP_BYTES)
    try:
        text = content.decode(body.get_content_charset("utf-8"), "replace")
    except LookupError:  # such as "unknown-8bit"
        text = content.decode("utf-8", "replace")
    return web_page.convert(text) if body.get_content_subtype() == "html" else text
