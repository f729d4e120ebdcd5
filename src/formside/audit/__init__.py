"""The audit log: what each audited chat was asked and what it answered, with nothing that says who asked.

`log` writes entries, and `chain` binds each to the one before. `checkpoints` sign the chain, and `verification`
checks it. `index` follows the log at a short distance, for `search` and `stats`. Only `links` leads to a person.
"""
