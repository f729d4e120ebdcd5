"""Imports the definitions of other form builders. Nothing in a file is ever run.

`detection` tells a file's format. That format's package reads it into `Sketch`es, whose rules wait until every name is
known. `builder` then translates the rules and the texts, and gives a `Definition` that can be published. Its `losses`
say what did not carry over.
"""
