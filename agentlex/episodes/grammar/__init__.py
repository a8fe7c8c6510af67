"""Behaviour grammars: rules, their file format, and grounding of variables."""
