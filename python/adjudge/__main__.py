"""The command `adjudge` of a wheel, and `python -m adjudge`."""

import os
import signal
import sys

from adjudge.installation import environment, program


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(program(), ["adjudge", *sys.argv[1:]], environment())
    except OSError as error:
        print(f"adjudge: cannot start the program: {error}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()
