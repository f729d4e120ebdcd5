"""The Copilot fills in the form. The model only proposes: the server checks each value, and the user decides.

`finding` runs the finder, with the form's `learned_labels`. `prompt` tells the model about the controls.
`validation` checks proposals against the form's rules, the `evidence` and the findings.
`decisions` stores what the user decided, and `form_changes` says what that does to the values.
"""
