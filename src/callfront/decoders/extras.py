"""Moved to `core.extras`."""

from callfront.core.extras import needing as needing
