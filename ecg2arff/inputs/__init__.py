"""What the user brings: recordings, their labels and the study sheet."""
