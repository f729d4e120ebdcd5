"""Files that people upload: told by their bytes, and kept in the database."""
