"""Decodes the text of a web page or an e-mail, whose charset is often named too narrowly."""

from bs4 import UnicodeDammit

# What browsers and mail programs take these names to mean. Read as true Latin-1, a text would lose its euro signs.
_WIDER = {
    **dict.fromkeys(("us-ascii", "ascii", "iso-8859-1", "latin1", "latin-1"), ("utf-8", "cp1252")),
    **dict.fromkeys(("ks_c_5601-1987", "euc-kr"), ("cp949",)),
    **dict.fromkeys(("gb2312", "gbk"), ("gb18030",)),
    "shift_jis": ("cp932",),
}


def decode(content: bytes, charset: str | None) -> str:
    """Decode by a byte order mark, or else by the named charset, or else as UTF-8."""
    named = _WIDER.get(charset, (charset,)) if charset else ()
    return UnicodeDammit(content, user_encodings=[*named, "utf-8"]).unicode_markup or ""
