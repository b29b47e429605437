"""Fine-tuning nets on sheets, and showing where they look."""
