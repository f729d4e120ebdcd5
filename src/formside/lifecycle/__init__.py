"""What spans several features: starting an installation, founding a workspace, and knowing what is in use."""
