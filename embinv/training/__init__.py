"""Networks, losses, trainers and export: the only package that imports torch."""
