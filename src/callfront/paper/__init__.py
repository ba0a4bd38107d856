"""The papers rebuilt: each table, figure and statement recomputed, theirs beside ours."""
