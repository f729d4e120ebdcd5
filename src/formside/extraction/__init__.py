"""The finder: reads a form's values from a document's words and their places. Pure, and with no model that writes.

`layout` sets the words in lines and cells. `spans` finds the dates, numbers and codes in a cell, and `candidates`
gives each its label. `parties` adds names and addresses. `vocabulary` turns a label into terms that are the same in
each language, and `likeness` says how well one label answers another. `matching` chooses a candidate for each field,
or none, with what the `sums` show and the `lessons` that users taught. `ticks` does so for options, and `tables`
with `columns` for rows. `finder` is the way in.
"""
