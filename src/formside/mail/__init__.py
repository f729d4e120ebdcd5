"""E-mail. A feature calls `outbox.queue_mail` in its own transaction, and a job sends the mail by SMTP.

`content` is what a mail says, `limits` keep an address from being flooded, and `sending` is the job.
"""
