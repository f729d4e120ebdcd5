"""Finds personal data in text. `finder.find_personal_data` gives spans, and replaces nothing: that is for `masking`.

The time is linear in the text. Every pattern is bounded or possessive, and reads a fixed distance around its match.
Most start at a digit or a sign, which lets the engine skip prose at full speed.
"""
