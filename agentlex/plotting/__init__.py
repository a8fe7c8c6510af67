"""Every figure, and the style that all share."""
