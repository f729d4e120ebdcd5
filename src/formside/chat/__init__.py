"""The way of a message, from its route to the provider.

`runner` hands it to `turn`, which takes three steps and stores it: `plan` resolves the settings, `material` looks up
what they name, and `assemble` fits it all to the context window. Then `loop` asks the provider. On the way back,
`journal` commits the answer, and `delivery` sends out what is committed.
"""
