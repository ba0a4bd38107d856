"""Values that every folder shares: errors, arguments, numbers, fields, results and stored documents."""
