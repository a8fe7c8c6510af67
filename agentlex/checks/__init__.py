"""Tests a plugin against its contract, with small named checks that each name the likely fix."""
