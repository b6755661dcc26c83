"""Writing small input files, and measuring output directories."""


def write_input_file(directory, text):
    """Write `text` to a file in `directory` without translating newlines, and return its path."""
    path = directory / "input"
    path.write_text(text, newline="")
    return path


def get_directory_size(directory):
    """Return the total size in bytes of everything under `directory`."""
    return sum(path.stat().st_size for path in directory.rglob("*"))
