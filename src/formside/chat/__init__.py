"""The way of a message.

`turn` reads what is stored and calls the two pure steps, `plan` and `assemble`. `runner` starts the run, `loop` talks
to the provider, `toolbox` makes its calls, `journal` commits what they say, and
`delivery` sends out what is committed.
"""
