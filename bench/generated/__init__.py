"""Seeded joins of many kinds, which show where the planner chooses badly."""
