"""The explorer as a Hugging Face Space runs it. On your own machine, `embinv serve` does the same."""

import os

if os.environ.get("SPACES_ZERO_GPU"):
    import spaces

    @spaces.GPU
    def unused() -> None:
        """ZeroGPU starts only an app that has such a function. Everything here runs on the CPU."""


from embinv.server.launch import serve

if __name__ == "__main__":
    serve(host=os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0" if os.environ.get("SPACE_ID") else "127.0.0.1"))
