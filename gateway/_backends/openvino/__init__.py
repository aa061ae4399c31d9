"""Runs partitions on OpenVINO."""
