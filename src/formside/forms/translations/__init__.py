"""A form in several languages.

`texts` finds what can be translated, `applying` gives the translated definition, `choosing` picks its language, and
`editing` changes the translations. `runtime_words` lists Formside's own words on a published form.
"""
