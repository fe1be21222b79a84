"""The dissertation's Table 8.3.

Sums of squared errors, in means over 100 training sets. `worthwhile reproduce cmac` states the
settings. Rows other than the defaults have the CMAC's tiles: 8 layers of 6 an input. The printed
abalone errors have no scale, so only their order compares.
"""

from tasks import arguments

from worthwhile.reproduce.cmac import measure
from worthwhile.reproduce.cmac_report import table_of_means

RUNS = 100


def main() -> None:
    tables = arguments(__doc__).parse_args().tables
    header, *rows = table_of_means(measure(RUNS, tables / "abalone.csv", lambda *_: None))
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
