"""How long `calcourse site` takes. Its input is the course itself, and it has no peer."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Row, command_seconds, print_comparison


def main() -> None:
    with TemporaryDirectory() as folder:
        command = [str(Path(sys.executable).with_name("calcourse")), "site", folder]
        seconds = command_seconds(command, repeats=1)
        pages = [path for path in Path(folder).rglob("*.html") if "_static" not in path.parts]
    print_comparison("The site", [Row("`calcourse site`", f"{len(pages)} pages", None, seconds)])


if __name__ == "__main__":
    main()
