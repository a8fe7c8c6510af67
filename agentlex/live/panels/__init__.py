"""What the page shows of a run, as plain data. Building a panel changes no learner."""
