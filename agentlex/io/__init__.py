"""Locates, downloads, reads and writes files."""
