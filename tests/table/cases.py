"""The one table of cases."""

from table import error_cases, loader_cases, model_cases, value_cases

CASES = [*model_cases.CASES, *loader_cases.CASES, *value_cases.CASES, *error_cases.CASES]
AVAILABLE = [case for case in CASES if not case.unavailable]
MODULES = sorted({case.module for case in AVAILABLE} - {"others"})
