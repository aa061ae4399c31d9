"""Runs the benchmark, and writes its figures and chart into docs/, and its samples into build/."""

import argparse
import json
import time

from bench import chart, processes, report, sections

RESULTS = processes.BUILD / "results.json"
DOCS = processes.ROOT / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"only these, of: {', '.join(sections.ALL)}")
    parser.add_argument("--quick", action="store_true", help="short runs, which are only printed")
    parser.add_argument("--report", action="store_true", help="write the last figures again")
    options = parser.parse_args()
    if unknown := set(options.sections) - sections.ALL.keys():
        parser.error(f"no section {min(unknown)}. The sections are: {', '.join(sections.ALL)}")

    results = json.loads(RESULTS.read_text()) if RESULTS.exists() and not options.quick else {}
    for name in [] if options.report else options.sections or sections.ALL:
        processes.export_models()
        start = time.monotonic()
        results[name] = sections.ALL[name](options.quick)
        print(f"{name} took {time.monotonic() - start:.0f} s")
        if not options.quick:
            RESULTS.write_text(json.dumps(results, indent=1))

    tables = report.tables(results)
    print(text := "\n\n".join(f"{name}:\n\n{table}" for name, table in tables.items()))
    (processes.BUILD / "report.md").write_text(f"{text}\n")
    if not options.quick and results.keys() == sections.ALL.keys():
        report.insert(tables, DOCS / "performance.md")
        chart.draw(results["calls"], DOCS / "performance.svg")


main()
