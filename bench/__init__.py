"""make bench. workloads.py says what is measured, and session.py how."""
