"""The e-mails about a submission.

The transaction of an event only stores a job (`events`). That job finds the recipients, writes each one's mail
(`planning`, `writing`) and puts it in the outbox, where `reading` says who may see it.
"""
