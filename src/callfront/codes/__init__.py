"""Classical and quantum codes: weights, distances and spectra."""
