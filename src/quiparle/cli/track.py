"""`quiparle track`."""

import argparse

from quiparle.cli import common
from quiparle.cli.outputs import add_output_options
from quiparle.options import FUSIONS, RECOGNISERS, STRATEGIES


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_inputs(parser)
    group = parser.add_argument_group("tracking")
    group.add_argument(
        "--who", action="append", metavar="NAME", help="repeatable (default: everyone enrolled)"
    )
    group.add_argument("--strategy", choices=STRATEGIES, default=STRATEGIES[0], help="default: %(default)s")
    common.add_threshold(group)
    group.add_argument(
        "--purity",
        type=float,
        metavar="SHARE",
        help="under which a cluster is split, for clusters (default: 0.8; the paper has 0.1)",
    )
    group.add_argument(
        "--fusion", choices=FUSIONS, help="of a segment's blocks, for segments (default: mean)"
    )
    group.add_argument("--weights", metavar="FILE", help='a table of transition weights for hmm, or "paper"')
    group.add_argument(
        "--recogniser",
        dest="recognisers",
        action="append",
        choices=RECOGNISERS,
        help="how gmm scores blocks; several are fused (default: adapted)",
    )
    add_output_options(parser)
    common.add_pipeline_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api.tracking import track

    own = "stream", "who", "strategy", "threshold", "purity", "fusion", "weights", "recognisers", "library"
    options = common.chosen(arguments, *own, *common.PIPELINE_OPTIONS)
    return common.run_each(
        arguments,
        lambda file, progress: track(file, progress=progress, **options),
        also_read=[arguments.weights] if arguments.weights else [],
    )
