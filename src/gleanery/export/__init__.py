"""What the exports of all jobs share: their options, their file, and the writers of common formats."""
