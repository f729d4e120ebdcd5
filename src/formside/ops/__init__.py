"""What the command line does: set-up, backup, the doctor and the demo."""
