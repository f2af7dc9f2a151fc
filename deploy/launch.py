"""What the Flex Template's launcher runs, with the template's parameters as flags."""

import sys

from pipelines.rewrite import main

if __name__ == "__main__":
    sys.exit(main())
