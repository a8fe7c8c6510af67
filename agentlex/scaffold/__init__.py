"""`agentlex new`: working plugins to start from. Each template is one, called `my-name`."""
