"""Generated pages with made-up contents. One `Sheet` gives a scan, a PDF with a text layer, or bare word boxes."""

import random
import re
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from formside.documents.reading.words import Word

SAYING = "the river runs past an old mill where people from every village bring their grain and talk of rain in spring"
FILLER = SAYING.split()


@cache
def font(size, name="DejaVuSans.ttf"):
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        return ImageFont.load_default(size)


class Sheet:
    """Positions are in points from the top left, and `y` is the baseline."""

    def __init__(self, width=595, height=842, face="DejaVuSans.ttf"):
        self.width, self.height, self.face = width, height, face
        self.texts, self.boxes = [], []

    def measure(self, text, size=10):
        return font(100, self.face).getlength(text) * size / 100

    def write(self, x, y, *lines, size=10, leading=1.35, align="left"):
        """Gives the baseline of the next line."""
        for line in lines:
            start = x - self.measure(line, size) * {"left": 0, "centre": 0.5, "right": 1}[align]
            self.texts.append((start, y, line, size))
            y += size * leading
        return y

    def paragraph(self, x, y, width, text, size=10, leading=1.25, justify=False):
        lines = [[]]
        for word in text.split():
            if lines[-1] and self.measure(" ".join([*lines[-1], word]), size) > width:
                lines.append([])
            lines[-1].append(word)
        for line in lines:
            spare = width - self.measure(" ".join(line), size) if justify and line is not lines[-1] else 0
            for index, word in enumerate(line):
                before = self.measure(" ".join([*line[:index], ""]), size) + spare * index / max(1, len(line) - 1)
                self.write(x + before, y, word, size=size)
            y += size * leading
        return y

    def table(self, y, columns, rows, size=10, leading=1.8):
        """A column is the x of its left edge or, if negative, of its right edge."""
        for row in rows:
            for x, cell in zip(columns, row, strict=True):
                self.write(abs(x), y, cell, size=size, align="right" if x < 0 else "left")
            y += size * leading
        return y

    def fill(self, left, top, right, bottom, grey=0):
        """A rule, or a band behind text. Text on a dark band is white."""
        self.boxes.append((left, top, right, bottom, grey))

    def words(self):
        return [
            Word(
                word[0],
                (x + self.measure(text[: word.start()], size)) / self.width,
                (y - 0.75 * size) / self.height,
                (x + self.measure(text[: word.end()], size)) / self.width,
                (y + 0.2 * size) / self.height,
            )
            for x, y, text, size in self.texts
            for word in re.finditer(r"\S+", text)
        ]

    def scan(self, dpi=200, turn=0):
        scale = dpi / 72
        page = Image.new("L", (round(self.width * scale), round(self.height * scale)), "white")
        pen = ImageDraw.Draw(page)
        for *edges, grey in self.boxes:
            pen.rectangle([edge * scale for edge in edges], grey)
        for x, y, text, size in self.texts:
            dark = any(a <= x <= c and b <= y - size / 3 <= d and grey < 128 for a, b, c, d, grey in self.boxes)
            pen.text((x * scale, y * scale), text, 255 * dark, font(size * scale, self.face), anchor="ls")
        return page.rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor="white").convert("RGB")


def invoice():
    sheet = Sheet()
    sheet.write(50, 70, "Harbour Lane Stationers", size=18)
    sheet.write(50, 110, "Invoice number: INV-20417", "Invoice date: 14 March 2025")
    sheet.write(50, 170, "Bill to", "Marlow Bakery", "12 Orchard Street", "Ashford")
    sheet.write(320, 170, "Ship to", "Marlow Warehouse", "48 Canal Road", "Dover")
    rows = [
        ("Description", "Quantity", "Unit price", "Amount"),
        ("Copy paper", "20", "4.50", "90.00"),
        ("Desk lamp", "3", "32.00", "96.00"),
        ("Printer toner", "2", "78.25", "156.50"),
    ]
    y = sheet.table(270, (50, -340, -440, -545), rows)
    sheet.fill(50, 275, 545, 275.5)
    sheet.table(y + 10, (380, -545), [("Total due", "342.50")])
    sheet.write(50, y + 70, "Please pay within thirty days.")
    return sheet


def scanned_invoice() -> Image.Image:
    return invoice().scan()


def prose(name, sentences, seed=0):
    """Filler that begins "<name> begins" and ends "<name> ends"."""
    pick = random.Random(seed)
    middle = (" ".join(pick.choices(FILLER, k=pick.randint(7, 15))).capitalize() + "." for _ in range(sentences))
    return f"{name} begins here. {' '.join(middle)} So {name} ends."


def article(columns=2, justify=False, seed=0, face="DejaVuSerif.ttf", gutter=16):
    """Its parts are named Title, Part0, Part1 and so on, Closing and Footer."""
    sheet = Sheet(face=face)
    sheet.write(50, 36, "Valley Gazette", size=8)
    sheet.write(545, 36, "Spring issue", size=8, align="right")
    sheet.write(297, 75, "Title of the river survey", size=18, align="centre")
    width, foot = (495 - gutter * (columns - 1)) / columns, 0
    for column in range(columns):
        x, y = 50 + column * (width + gutter), 110
        for part in (2 * column, 2 * column + 1):
            y = sheet.paragraph(x, y, width, prose(f"Part{part}", 4, seed + part), size=9, justify=justify) + 9
        foot = max(foot, y)
    y = sheet.write(50, foot + 14, "Closing remarks", size=11)
    sheet.paragraph(50, y, 495, prose("Footer", 3, seed), size=9)
    return sheet


def transcript():
    sheet = Sheet(face="DejaVuSansMono.ttf")
    said = ["Q. Where were you that morning?", "A. At the mill, as on any other", "day of the week.", ""] * 3
    sheet.table(80, (-80, 110), [(str(number), line) for number, line in enumerate(said, 1)], size=11, leading=2.2)
    return sheet


def pdf(sheet, *, rotate=0, picture=None, field=None, annotations=(), drawing=""):
    """A page with a text layer in Courier, perhaps over a scan or with a filled-in field at (200, 100).

    `drawing` is more of the page's content, and an annotation can use object 8 as the look of its tick.
    """
    content = f"q {sheet.width} 0 0 {sheet.height} 0 0 cm /Scan Do Q\n" if picture else ""
    content += drawing + "\n"
    for x, y, text, size in sheet.texts:
        squeeze = sheet.measure(text, size) / (0.6 * size * len(text)) if text else 1
        place = f"{squeeze:.3f} 0 0 1 {x:.2f} {sheet.height - y:.2f}"
        content += f"BT /F {size} Tf {place} Tm <{text.encode('cp1252').hex()}> Tj ET\n"
    scan = (picture or Image.new("L", (1, 1))).convert("L")

    def stream(entries, data):
        return f"<< {entries} /Length {len(data)} >> stream\n{data.decode('latin-1')}\nendstream"

    others = " ".join(f"{9 + index} 0 R" for index in range(len(annotations)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [7 0 R {others}] /DR << /Font << /F 4 0 R >> >> >> >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {sheet.width} {sheet.height}] /Rotate {rotate} /Contents 5 0 R"
        f" /Annots [{'7 0 R' if field else ''} {others}]"
        " /Resources << /Font << /F 4 0 R >> /XObject << /Scan 6 0 R >> >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >>",
        stream("", content.encode()),
        stream(
            f"/Subtype /Image /Width {scan.width} /Height {scan.height} /ColorSpace /DeviceGray /BitsPerComponent 8",
            scan.tobytes(),
        ),
        f"<< /Type /Annot /Subtype /Widget /FT /Tx /F 4 /T (field) /V ({field}) /DA (/F 10 Tf 0 g)"
        f" /Rect [200 {sheet.height - 104} 400 {sheet.height - 90}] >>",
        stream(
            "/Subtype /Form /BBox [0 0 10 10] /Resources << /Font << /F 4 0 R >> >>", b"BT /F 9 Tf 2 2 Td (4) Tj ET"
        ),
        *(f"<< /Type /Annot {entries} >>" for entries in annotations),
    ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, entry in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj {entry} endobj\n"
    trailer = f"trailer << /Root 1 0 R /Size {len(objects) + 1} >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + table + trailer).encode("latin-1")


def receipt(seller, total):
    sheet = Sheet(230, 200)
    sheet.write(20, 40, seller, size=14)
    sheet.write(20, 70, "Date: 14 March 2025")
    sheet.table(120, (20, -210), [("Total due", total)])
    return sheet
