"""What is held about a person. `subjects` finds who is meant, and `holdings` lists all that can be held.

Erasure and disclosure both go through that list, so what is given as a copy is what an erasure takes.
"""
