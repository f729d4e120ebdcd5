"""Shows what an answer rests on: the sentences of its sources, and the figures that no source has. No I/O."""
