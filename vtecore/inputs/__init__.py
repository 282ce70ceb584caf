"""What the user brings: from roles and values to one checked sample."""
