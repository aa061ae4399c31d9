"""Parses a model, and works out facts about it: its signatures, their effects and their axes."""
