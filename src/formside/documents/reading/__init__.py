"""Turns a document's page into words with their boxes, and into text in reading order."""
