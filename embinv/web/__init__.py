"""The page. The server keeps nothing about a visitor: the browser holds the face, and sends what each request needs."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
