"""The page from static files: its questions are answered in the visitor's browser, and the photo stays there."""
