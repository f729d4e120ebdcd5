"""Keeps personal data from a provider. What the audit log would mask leaves as a placeholder, such as `[CARD_1]`.

`outgoing` masks a request, and `incoming` restores the values in its reply. Both use one `Placeholders`. Everything
else, the stored conversation too, has only the real values.
"""
