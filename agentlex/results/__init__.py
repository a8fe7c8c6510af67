"""The results directory: writing it safely, and reading it back."""
