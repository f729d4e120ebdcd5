"""SurveyJS surveys: their elements, questions and expressions."""
