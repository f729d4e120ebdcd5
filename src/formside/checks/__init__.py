"""Runs a form's saved checks against its draft.

`run_check` has one real conversation, and gives an outcome, which `outcomes` stores. `assertions` compares it with the
expectations only when it is shown, so they can be edited without asking the model again. `sources` decides who may
see it. `suite_runs` runs the checks of one press of Run, and `recording` makes a check of a preview.
"""
