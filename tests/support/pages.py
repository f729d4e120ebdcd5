"""Generated pages with made-up contents. One `Sheet` gives a scan, a PDF with a text layer, or bare word boxes."""

import re
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from formside.documents.reading.words import Word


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
