"""The job queue: work that must happen later, even if a server dies first.

`queue.enqueue` stores a job in the transaction that causes it, and the `JobWorker` of one server runs it. A job is only
a kind and a key, such as a document's id, so its handler reads whatever else it needs. A job can run twice, so its
handler must be idempotent. Each feature holds its own kinds and handlers.
"""
