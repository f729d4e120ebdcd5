"""Finds numbers, dates, answers of yes or no, and wordings in text that a person or a model wrote."""
