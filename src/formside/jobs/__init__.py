"""The one way to do work later."""
