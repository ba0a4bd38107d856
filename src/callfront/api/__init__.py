"""The public verbs: the only place that reads budgets and dispatches on the kind of problem."""
