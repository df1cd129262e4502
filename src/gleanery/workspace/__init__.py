"""The output folder: opening it, recovering after a crash, verifying, moving and purging it."""
