import gzip

import pytest


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes under a file name, gzipped if the name says so. Session-wide, for hypothesis."""
    folder = tmp_path_factory.mktemp("données et fichiers")

    def write(name, content):
        data = content.encode() if isinstance(content, str) else content
        path = folder / name
        path.unlink(missing_ok=True)  # an earlier file of this name may still be mapped
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write
