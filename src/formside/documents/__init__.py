"""Files that people upload: identifying them, storing them in the database, and reading their text."""
