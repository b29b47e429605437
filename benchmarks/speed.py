"""Print every speed ratio side by side.

python -m benchmarks.speed --arff arff_out/khan-vgg16-trace.arff --images khan
"""

import argparse
from pathlib import Path

from ecg2arff import read_arff
from ecg2arff.runtime.run import worker_count


def main() -> None:
    parser = argparse.ArgumentParser(description="Time ecg2arff against the usual ways.")
    parser.add_argument("--arff", help="for sweeps and PSO: numeric attributes, all rows labelled")
    parser.add_argument("--images", type=Path, help="for extraction: a folder with JPEGs")
    parser.add_argument("--sheets", type=int, default=200, help="how many of them to use")
    arguments = parser.parse_args()
    if not (arguments.arff or arguments.images):
        parser.error("give --arff, --images or both")
    print(f"{worker_count(None)} cores")
    if arguments.arff:
        from benchmarks import forests

        for line in forests.lines(read_arff(arguments.arff)):
            print(line, flush=True)
    if arguments.images:
        from benchmarks import extraction

        for line in extraction.lines(arguments.images, arguments.sheets):
            print(line, flush=True)


if __name__ == "__main__":
    main()
