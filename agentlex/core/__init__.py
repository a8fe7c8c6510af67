"""What strategies, environments and measures agree on. Import these names from `agentlex`."""
