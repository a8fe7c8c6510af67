"""Plugin discovery, and the catalogue of what is installed."""
