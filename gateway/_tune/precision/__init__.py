"""Looks for a plan in int8 or bfloat16 that is faster, and passes the user's accuracy gates."""
