"""Plans and bounds for a verifier that errs."""
