"""The least expected cost of a success, with the task's own sources or designed ones."""
