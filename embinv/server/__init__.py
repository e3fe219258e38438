"""The page's questions over HTTP, inside Gradio. Nothing about a visitor is kept: the browser holds the face."""

import os

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
