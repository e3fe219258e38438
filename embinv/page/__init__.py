"""The page: its files, its questions and their answers. It knows no transport, and keeps nothing about a visitor."""
