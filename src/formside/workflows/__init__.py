"""What spans several features: submitting, changes of configuration, erasure and retention."""
