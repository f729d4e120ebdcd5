"""The Copilot fills in the form. The model only proposes: the server checks each value, and the user decides.

`brief` tells the model about the controls, `review` holds its proposals to the form's rules and to the `evidence`, and
`decisions` keeps what the user made of them.
"""
