"""The probabilistic Earley parser, and what is computed from its chart."""
