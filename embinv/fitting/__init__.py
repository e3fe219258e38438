"""Everything that is fitted to an embedder without torch: its scaling, thresholds, prior, probe and adapter."""
