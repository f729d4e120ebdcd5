"""Webhooks: telling other systems of a submission's events, by the Standard Webhooks specification.

`store` has the webhooks. `deliveries` stores what is to be sent, in the transaction that causes it, and `sender` is
the job that sends it.
"""
