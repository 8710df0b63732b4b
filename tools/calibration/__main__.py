"""Print the error rates of the default tests: `python -m tools.calibration [--quick] [KIND ...]`.

The exit status is 1 if a rate is over three standard errors outside its limits.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import get_args

from lexicortex.config import AnyAnalysis
from lexicortex.tables import write_table
from tools.calibration.rates import tabulate_rates

KINDS = [kind.get_package().rpartition(".")[2] for kind in get_args(AnyAnalysis)]
"""Each has a module of that name in this package, with `simulate_rates(quick)`."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", choices=KINDS)
    parser.add_argument("--quick", action="store_true", help="simulate fewer and smaller studies")
    parser.add_argument("--output", type=Path, help="also write the rates to this TSV file")
    arguments = parser.parse_args()
    rates = [
        rate
        for kind in arguments.kinds or KINDS
        for rate in import_module(f"tools.calibration.{kind}").simulate_rates(arguments.quick)
    ]
    table = tabulate_rates(rates)
    if arguments.output:
        write_table(arguments.output, table)
    print(table.drop(columns="may_be_conservative").round(3).to_string(index=False))
    if failed_count := sum(not rate.is_acceptable(standard_error_count=3) for rate in rates):
        sys.exit(f"{failed_count} of {len(rates)} rates are outside their limits.")


if __name__ == "__main__":
    main()
