"""Makes a form of a fillable PDF, with no model. All of it runs in a child process, since the file is untrusted.

`widgets` reads a page's fields, and `printed_text` its words. `labels` finds the words that belong to a field, and
`questions` puts fields together. `order` sorts a page as it is read, and `form` writes the definition.
"""
