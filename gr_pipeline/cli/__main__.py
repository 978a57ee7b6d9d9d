"""`python -m gr_pipeline.cli`."""

import sys

from gr_pipeline.cli import main

sys.exit(main())
