"""Conversations, and the way of a message from its route to the provider and back.

`run.runner` hands a message to `run.admission`, which has `request.prepare` build its request and then stores its run.
`run.loop` calls the provider and the tools. On the way back, `run.journal` commits the answer, and `run.delivery` sends
out what is committed.
"""
