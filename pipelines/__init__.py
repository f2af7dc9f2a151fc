"""The Beam pipeline and the commands."""

import logging

# Beam warns, on the root logger, of optional parts of itself that nothing here uses. It does so as
# it is imported, so this must come first.
_NEEDLESS_WARNINGS = ("apitools not found", "Resource module is not available")
logging.getLogger().addFilter(lambda record: not str(record.msg).startswith(_NEEDLESS_WARNINGS))
