from callfront.core.errors import needing as needing
