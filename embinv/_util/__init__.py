"""Files, progress and threads: what is not about faces."""
