"""Agents that speak to one another: games on a network, and chains of generations."""
