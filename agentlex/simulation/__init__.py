"""The engine that takes a learner through its input, and the Mesa model around it."""
