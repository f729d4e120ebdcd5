"""Small files of the kinds that people upload, with made-up contents."""

import io
import zipfile
from datetime import timedelta
from email.message import EmailMessage
from pathlib import Path
from xml.sax.saxutils import escape

import xlsxwriter

HEIC_PHOTO = (Path(__file__).parent / "photo.heic").read_bytes()  # of a receipt, stored on its side

_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_OPEN = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
)


def archive(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in parts.items():
            packed.writestr(name, content)
    return file.getvalue()


def word_file(heading, *paragraphs, rows=(), footer=""):
    def paragraph(text, style=""):
        return f"<w:p>{style}<w:r><w:t>{escape(text)}</w:t></w:r></w:p>"

    cells = ("".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    body = paragraph(heading, '<w:pPr><w:pStyle w:val="Heading1"/></w:pPr>') + "".join(map(paragraph, paragraphs))
    body += f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"
    return archive(
        {
            "word/document.xml": f"<w:document {_WORD}><w:body>{body}</w:body></w:document>",
            "word/footer1.xml": f"<w:ftr {_WORD}>{paragraph(footer)}</w:ftr>",
        }
    )


def workbook(hidden=(), **sheets):
    """A sheet is a list of rows, or a dict of cells such as {"B2": 5, "C2:C3": "merged"}."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "dd/mm/yy"}) as book:
        hours = book.add_format({"num_format": "[h]:mm"})
        for name, content in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.add_write_handler(timedelta, lambda on, *cell: on.write_datetime(*cell[:3], hours))
            if isinstance(content, dict):
                for place, value in content.items():
                    (sheet.merge_range if ":" in place else sheet.write)(place, value)
            else:
                for number, row in enumerate(content):
                    sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return file.getvalue()


def open_sheet(name, rows):
    def cell(text):
        return f'<table:table-cell office:value-type="string"><text:p>{escape(text)}</text:p></table:table-cell>'

    lines = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="{name}">{lines}</table:table></office:spreadsheet>'
    content = f"<office:document-content {_OPEN}><office:body>{sheet}</office:body></office:document-content>"
    type = "application/vnd.oasis.opendocument.spreadsheet"
    return archive({"mimetype": type, "META-INF/manifest.xml": "<manifest/>", "content.xml": content})


def e_mail(subject, text, html=None, attachment=None):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Zoë Marlow <zoe@example.com>"
    message.set_content(text, charset="latin-1", cte="quoted-printable")
    if html:
        message.add_alternative(html, "html")
    if attachment:
        message.add_attachment(b"...", "application", "pdf", filename=attachment)
    return message.as_bytes()
