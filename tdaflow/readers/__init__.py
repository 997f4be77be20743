"""Readers of users' files."""

from tdaflow.readers import graphs, series
from tdaflow.readers.errors import NoRowsError
from tdaflow.readers.graphs import *  # noqa: F403
from tdaflow.readers.series import *  # noqa: F403

__all__ = ["NoRowsError"]
__all__ += series.__all__
__all__ += graphs.__all__
