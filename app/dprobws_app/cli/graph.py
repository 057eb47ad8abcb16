"""Label the nodes of a directed graph from a few that are labelled.

A node gets the label that a walker from it, following the edges, is likeliest to meet first. OUT
has the columns node, label and probability; a node that reaches no seed has an empty label.

examples:
  dprobws graph edges.csv labels.csv -o nodes.csv
  dprobws graph edges.csv labels.csv -o nodes.csv --method forest --reverse
  dprobws graph email.txt.gz departments.txt -o nodes.csv --teleport 0.01
"""

import argparse
from pathlib import Path

import dprobws
from dprobws.errors import InputError, naming_file
from dprobws.io.atomic import check_output
from dprobws.result import METHODS
from dprobws_app.cli.options import sharpness
from dprobws_app.cli.terminal import print_note, showing_progress

# How R, pandas, databases and spreadsheets write a missing value, though each could be a name.
_MISSING = {"NA", "N/A", "#N/A", "n/a", "nan", "NaN", "NULL", "null", "None", "?"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("edges", type=Path, metavar="EDGES", help="a table of source, target and, if any, weight")
    add("labels", type=Path, metavar="LABELS", help="a table of node and label, for the seeds")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="the CSV file to write")
    add(
        "--method",
        choices=METHODS,
        default="dprobws",
        metavar="M",
        help=f"{', '.join(METHODS)} (default: dprobws)",
    )
    add(
        "--mu",
        type=sharpness,
        default=1.0,
        metavar="X",
        help="DProbWS raises every weight to this power, from 0 to inf (default: 1)",
    )
    add(
        "--teleport",
        type=float,
        metavar="ETA",
        help="the chance, such as 0.01, that DProbWS's walker jumps anywhere; labels every node",
    )
    add = parser.add_mutually_exclusive_group().add_argument
    add("--reverse", action="store_true", help="walk against the edges, so labels flow along them")
    add("--undirected", action="store_true", help="walk both ways, by the mean of the two weights")


def run(arguments: argparse.Namespace) -> int:
    output = arguments.output
    check_output(output, (arguments.edges, arguments.labels))
    if output.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"{output}: the result is a CSV table, so end its name with .csv")
    if arguments.teleport is not None and arguments.method != "dprobws":
        raise InputError("--teleport goes with --method dprobws only")

    from dprobws.io.tables.graph_tables import read_graph, write_node_labels
    from dprobws.io.tables.names import lookalikes

    with showing_progress():
        named = read_graph(arguments.edges, arguments.labels)
        graph = named.graph.reversed() if arguments.reverse else named.graph
        if arguments.undirected:
            graph = dprobws.undirected(graph)
        with naming_file(arguments.edges):
            if arguments.teleport is None:
                result = dprobws.solve(graph, named.seeds, arguments.method, arguments.mu)
            else:
                eta = arguments.teleport
                result = dprobws.solve_teleporting(graph, named.seeds, eta, arguments.mu)
        write_node_labels(output, named, result)
    for kind, names in ("nodes", named.node_names), ("labels", named.label_names):
        if pair := lookalikes(names):
            print_note(f"{pair[0]!r} and {pair[1]!r} are two {kind}")
    for name in _MISSING.intersection(named.label_names):
        note = f"{name!r} was read as a label; for no seed, leave the cell empty"
        print_note(note)
    return 0
