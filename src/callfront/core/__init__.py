"""What every solver shares: errors, results, budgets, arithmetic and the search driver."""
