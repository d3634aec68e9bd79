"""A summary in words and rows of cells, for the terminal and the report alike."""

from typing import NamedTuple

from streamfilter.evaluation.splits import Plan
from streamfilter.evaluation.summary import Summary
from streamfilter.units import plural


class Table(NamedTuple):
    """A table of results as text, for the terminal or the report."""

    title: str
    header: list[str]
    rows: list[list[str]]
    """The first cell of each names the row, and the rest are figures."""


class Figure(NamedTuple):
    """One headline result as text, with a remark that explains it."""

    name: str
    value: str
    remark: str


def percent(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:.{digits}%}"


def method(summary: Summary, plan: Plan) -> str:
    folds = len(summary["folds"])
    how = {
        "folds": f"in {folds} stratified folds (seed {plan.seed})",
        "fold-column": f"in the {folds} folds of the fold column",
        "test": "after learning the training files",
        "online": "one by one, each before it was learned",
    }[plan.method]
    return (
        f"{plural(summary['examples'], 'row')} tested {how}. "
        f"Test rows that also occur in training: {summary['also_in_training']:,}."
    )


def headline(summary: Summary) -> list[Figure]:
    rest = f"{plural(summary['sure_errors'], 'error')} in the rest"
    figures = [
        Figure("Accuracy", percent(summary["accuracy"]), plural(summary["errors"], "error")),
        Figure("MCC", f"{summary['mcc']:.3f}", "1 is perfect, 0 is chance"),
        Figure("Left unsure", percent(summary["unsure"]), rest),
    ]
    if summary["roc_area"] is not None:
        figures.append(Figure("ROC area", f"{summary['roc_area']:.4f}", "0.5 is chance"))
    return figures


def folds(summary: Summary) -> Table:
    rows = [
        [
            *(fold["fold"], f"{fold['examples']:,}", f"{fold['errors']:,}"),
            *(percent(fold["accuracy"]), f"{1000 * fold['seconds']:,.1f} ms"),
        ]
        for fold in summary["folds"]
    ]
    if len(rows) > 1:
        time = f"{1000 * summary['mean_seconds']:,.1f} ms"
        rows.append(["mean", "", "", percent(summary["mean_accuracy"]), time])
    return Table("Folds", ["Fold", "Rows", "Errors", "Accuracy", "Time"], rows)


def labels(summary: Summary) -> Table:
    rows = [
        [label, f"{own['examples']:,}", percent(own["precision"]), percent(own["recall"])]
        for label, own in summary["labels"].items()
    ]
    return Table("Labels", ["Label", "Rows", "Precision", "Recall"], rows)


def confusion(summary: Summary) -> list[Table]:
    """The matrix as counts, and as rates."""
    counts, rates = summary["confusion"], summary["confusion_rates"]
    header = ["Label \\ guess", *next(iter(counts.values()))]
    as_counts = [[label, *(f"{n:,}" for n in row.values())] for label, row in counts.items()]
    as_rates = [[label, *map(percent, row.values())] for label, row in rates.items()]
    return [Table("Confusion", header, as_counts), Table("Confusion, as rates", header, as_rates)]


def confusion_list(summary: Summary, most: int) -> Table:
    """The largest cells off the diagonal, for a matrix that is too wide to show."""
    cells = [
        (count, label, guess)
        for label, row in summary["confusion"].items()
        for guess, count in row.items()
        if count and guess != label
    ]
    rows = [
        [f"{label} → {guess}", f"{count:,}", percent(summary["confusion_rates"][label][guess])]
        for count, label, guess in sorted(cells, key=lambda cell: -cell[0])[:most]
    ]
    return Table("Commonest confusions", ["Label → guess", "Rows", "Rate"], rows)


def negative_label(summary: Summary) -> str:
    return str(next(label for label in summary["labels"] if label != summary["positive"]))


def operating_points(summary: Summary) -> Table:
    positive, negative = summary["positive"], negative_label(summary)
    rows = [
        [
            percent(point["blocked_limit"], 1),
            *(percent(point["blocked"]), percent(point["caught"])),
            f"{positive}={point['min_confidence']}" if point["min_confidence"] else "out of reach",
        ]
        for point in summary["operating_points"]
    ]
    header = ["Limit", f"{negative} blocked", f"{positive} caught", "--min-confidence"]
    return Table("Trade-off", header, rows)
