"""Running a scenario: batches of learners, on this machine or a cluster."""
