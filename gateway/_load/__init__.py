"""Turns a path into a running model, for both languages. `loader` has the steps in order.

Data flows one way: path, parsed model, resolved ops, plan (`planner`, `repairs`), session.
Nothing here imports numpy, which a process may not otherwise need.
"""
