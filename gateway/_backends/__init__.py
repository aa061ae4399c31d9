"""Runs partitions of a tuned signature outside TensorFlow. Each backend has a folder."""

SETTINGS_FILE = "assets.extra/gateway_settings.json"
CHECKS_FILE = "assets.extra/gateway_checks"
GRAPHS_FILE = "assets.extra/gateway_graphs"
TUNING_FILES = (SETTINGS_FILE, CHECKS_FILE, GRAPHS_FILE)
