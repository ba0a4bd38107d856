"""The baselines of *Verification with Transfer*, Appendices P.2 and R.2. They find plans and prove nothing."""
