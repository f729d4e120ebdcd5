"""The Copilot fills in the form. The model only proposes: the server checks each value, and the user decides.

`prompt` tells the model about the controls, `validation` checks its proposals against the form's rules and the
`evidence`, `decisions` keeps what the user made of them, and `form_changes` says what that does to the values.
"""
