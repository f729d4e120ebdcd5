"""What spans several features: starting, changes of configuration, erasure, backup and the demo."""
