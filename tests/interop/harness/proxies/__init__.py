"""What a test puts between two programs, to watch, delay or edit their requests."""
