"""What a model can call. `interface` says what a tool is, and `access` what one chat may do with it."""
