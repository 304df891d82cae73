"""What runs a training loop: monitored sessions with their hooks, and the Supervisor."""
