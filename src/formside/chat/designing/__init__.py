"""The designer's Copilot: an ordinary conversation, whose one tool proposes a change to a form's draft.

`request` plans each message with `instructions` and `outline`, and `tool` handles the model's calls. The change waits
with its conversation (`change`, `store`) until a person accepts or rejects it in the designer.
"""
