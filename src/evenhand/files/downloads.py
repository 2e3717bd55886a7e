"""Public data sets, found in EVENHAND_DATA or downloaded by pinned URL and sha256."""

import functools
import os
import sys
from pathlib import Path, PurePosixPath

import pooch
import yaml
from filelock import FileLock

from evenhand.errors import InputError
from evenhand.files.cache import cache_folder
from evenhand.files.hashes import content_hash

SOURCES = Path(__file__).with_name("sources.yaml")
CONNECT_SECONDS, READ_SECONDS = 3, 30


@functools.cache
def sources() -> dict[str, dict[str, str]]:
    """For each path, the sha256 of the file at each of its URLs."""
    urls: dict[str, dict[str, str]] = {}
    for base, files in yaml.safe_load(SOURCES.read_bytes()).items():
        for path, sha256 in files.items():
            urls.setdefault(path, {})[base + PurePosixPath(path).name] = sha256
    return urls


def provided(path: str) -> Path | None:
    """The user's own copy under EVENHAND_DATA, if there is one."""
    folder = os.environ.get("EVENHAND_DATA")
    file = Path(folder or "").expanduser() / path
    return file if folder and file.is_file() else None


def fetch(path: str) -> Path:
    """A verified local copy of the published file `path`."""
    mirrors = sources()[path]
    if file := provided(path):
        if content_hash([file]) not in mirrors.values():
            url = next(iter(mirrors))
            raise InputError(f"{file} has the wrong sha256; replace it with {url}")
        return file
    file = cache_folder() / "downloads" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        if not (file.exists() and content_hash([file]) in mirrors.values()):
            _download(path, mirrors, file)
    return file


def fetch_folder(folder: str) -> list[Path]:
    return [fetch(path) for path in sources() if path.startswith(f"{folder}/")]


def _download(path: str, mirrors: dict[str, str], file: Path) -> None:
    downloader = pooch.HTTPDownloader(
        progressbar=sys.stderr.isatty(), timeout=(CONNECT_SECONDS, READ_SECONDS)
    )
    pooch.get_logger().setLevel("WARNING")
    for url, sha256 in mirrors.items():
        try:
            pooch.retrieve(url, sha256, file.name, file.parent, downloader=downloader)
            return
        except ValueError:
            cause = "the server sent a file with the wrong sha256"
        except OSError as error:
            cause = type(error).__name__
    raise InputError(
        f"could not download {url} ({cause}); save that file as {file}, "
        f"or as {path} in the folder that EVENHAND_DATA names"
    )
