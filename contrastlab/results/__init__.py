"""Stored multi-seed measurements (one JSON file per chapter), and the claims about runs."""
