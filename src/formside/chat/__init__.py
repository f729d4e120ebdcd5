"""The way of a message.

`turn` reads what is stored and calls the two pure steps, `plan` and `assemble`. `runner` starts the run, `loop` talks
to the provider, `journal` commits what it says, and `delivery` sends out what is committed.
"""
