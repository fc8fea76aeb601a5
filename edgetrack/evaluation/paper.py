"""Table 1 of the Gra-MIL paper, beside our own runs of its clips."""

from collections.abc import Iterator, Sequence

from edgetrack.evaluation import EvaluationError
from edgetrack.evaluation.markdown import number, table
from edgetrack.evaluation.results import RunResult, clip_scores, grouped
from edgetrack.evaluation.scores import mean

PAPER_PEERS = ("mil", "boosting", "tld")
PAPER_SEEDS = 5

# The published mean centre errors in pixels, for the trackers that can be run here.
_COLUMNS = ("Gra-MIL", "MIL", "OAB", "TLD")
_PUBLISHED = {
    "david": (9, 19, 25, 20),
    "sylvester": (5, 11, 13, 55),
    "faceocc2": (13, 11, 28, 16),
    "tiger1": (9, 20, 42, 4),
    "girl": (17, 28, 56, 19),
    "coke": (10, 17, 5, 11),
}
PAPER_CLIPS = tuple(_PUBLISHED)
_COUNTERPARTS = {"gramil": "Gra-MIL", "opencv-mil": "MIL", "opencv-boosting": "OAB", "opencv-tld": "TLD"}


def check_paper_clips(names: Sequence[str]) -> None:
    if others := [name for name in names if name not in _PUBLISHED]:
        raise EvaluationError(f"the paper has no clip named {others[0]}; its clips are {', '.join(PAPER_CLIPS)}")


def paper_tables(results: Sequence[RunResult]) -> Iterator[str]:
    for kind, of_kind in grouped((r for r in results if r.variation == "plain"), "input").items():
        yield _paper_table(of_kind, kind)


def _paper_table(results: Sequence[RunResult], setting: str) -> str:
    """One row per tracker, each followed by the paper's row for it."""
    clips = list(grouped(results, "clip"))
    published = {name: [float(_PUBLISHED[clip][i]) for clip in clips] for i, name in enumerate(_COLUMNS)}
    errors = {}
    for name, runs in grouped(results, "tracker").items():
        errors[name] = [score.centre_error for score in clip_scores(runs).values()]
        counterpart = _COUNTERPARTS.get(name.partition("/")[0])
        if counterpart in published:
            errors[f"paper: {counterpart}"] = published.pop(counterpart)
    errors |= {f"paper: {name}": values for name, values in published.items()}
    rows = [[name, *(number(error, ".1f") for error in (*values, mean(values)))] for name, values in errors.items()]
    return (
        table(f"Centre error in pixels, beside Table 1 of the Gra-MIL paper ({setting})", ["", *clips, "mean"], rows)
        + "\n\nThe paper's TLD figures leave out the frames that it lost, on tiger1 and girl. Ours count every frame."
    )
