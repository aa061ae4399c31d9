"""Turns a path into a running model, for both languages. `loader` has the steps in order.

Data goes one way: path, parsed model (`read`), resolved ops, plan (`planner`, `repairs`), session.
Nothing here imports numpy, which a process may not otherwise need.
"""
