"""Writes a model's folder in one step, and saves a running model into one."""
