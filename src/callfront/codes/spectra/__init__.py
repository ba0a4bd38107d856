"""Higher weight spectra."""
