"""The live page of `agentlex serve`. `page`, `guard` and `server` need the `live` extra."""
