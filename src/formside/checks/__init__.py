"""Runs a form's saved checks against its draft.

A `trial` has one real conversation, and gives its outcome. That is what `outcomes` stores. `judging` holds it to the
expectations only when it is shown, so they can be edited without asking the model again. A `round` is the trials of
one press of Run, and `recording` makes a check of a preview.
"""
