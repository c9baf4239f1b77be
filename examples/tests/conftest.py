import shutil

import pytest


@pytest.fixture
def edited_device(run, source_dir, tmp_path):
    """edited_device(FILE, {OLD: NEW, ...}) builds the example with those changes, as edited.so."""

    def build(name, edits):
        folder = shutil.copytree(source_dir / "examples/device-backend", tmp_path / "device")
        code = (folder / name).read_text()
        for old, new in edits.items():
            assert code.count(old) == 1
            code = code.replace(old, new)
        (folder / name).write_text(code)
        headers = f"-I{source_dir / 'reference/include'}"
        run("cc", "-shared", "-fPIC", "-pthread", headers, *folder.glob("*.c"), "-o", "edited.so")

    return build
