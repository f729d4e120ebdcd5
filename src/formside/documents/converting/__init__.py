"""Converts Word files, workbooks, web pages, e-mails and texts to pages of Markdown, and sets those pages in type.

A typeset page has a picture and words with boxes, so the rest of the product treats it as it treats a PDF's. Only text
goes from the file into it: no script, style, link or picture. All of this blocks, and belongs in a child process.
"""
