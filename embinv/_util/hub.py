"""Files on the Hugging Face Hub, pinned by checksum."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from embinv._util.files import sha256
from embinv.errors import ModelError


@dataclass(frozen=True)
class HubFile:
    repo: str
    name: str
    sha256: str

    def _revision(self) -> str | None:
        """The newest commit at which the file has its checksum, which pins it however the repository moves on."""
        from huggingface_hub import HfApi

        api = HfApi()
        for commit in api.list_repo_commits(self.repo):
            for file in api.get_paths_info(self.repo, self.name, revision=commit.commit_id):
                if (stored := getattr(file, "lfs", None)) and stored.sha256 == self.sha256:
                    return commit.commit_id
        return None

    def fetch(self) -> Path:
        """The file from the hub's cache. It is downloaded only if no copy there has the right checksum."""
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.repo, self.name)
            if isinstance(cached, str) and sha256(Path(cached)) == self.sha256:
                return Path(cached)
            path = Path(hf_hub_download(self.repo, self.name, force_download=isinstance(cached, str)))
        except Exception as error:  # The hub's client lets its HTTP library's errors through, and has changed library.
            raise ModelError(
                f"Could not download {self.name} from the hub's {self.repo} ({type(error).__name__}). "
                "Check the connection and try again."
            ) from error
        if sha256(path) != self.sha256:
            with suppress(Exception):  # as above; the message below names the cause
                path = Path(hf_hub_download(self.repo, self.name, revision=self._revision()))
        if (found := sha256(path)) != self.sha256:
            raise ModelError(
                f"{self.name} from {self.repo} has the checksum {found}, not {self.sha256}, so it was not used. "
                "Try again. If it stays so, the file has changed on the hub."
            )
        return path
