"""The page round the cards."""

from importlib.resources import files

from streamfilter import __version__
from streamfilter.evaluation import tables
from streamfilter.evaluation.insights import Fitted
from streamfilter.evaluation.report import knowledge, quality
from streamfilter.evaluation.report.markup import Markup, clipped, tag
from streamfilter.evaluation.summary import Summary
from streamfilter.evaluation.trial import Trial
from streamfilter.settings import Settings, option_name

_META = Markup(
    '<meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<meta http-equiv="Content-Security-Policy" '
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
)


def render_report(trial: Trial, summary: Summary) -> str:
    fitted = Fitted(trial)
    title = clipped(", ".join(file.name for file in trial.corpus.files), 120)
    style = Markup(files(__package__).joinpath("style.css").read_text(encoding="utf-8"))
    header = tag(
        "header",
        tag("small", "streamfilter evaluation"),
        tag("h1", title),
        tag("p", tables.method(summary, trial.plan)),
        (tag("p", warning, class_="warning") for warning in summary["warnings"]),
    )
    figures = (
        tag("div", tag("small", name), tag("b", value), tag("small", remark), class_="card")
        for name, value, remark in tables.headline(summary)
    )
    cards = tag(
        "main",
        quality.confusion(summary),
        quality.trade_off(trial, summary),
        quality.learning_curve(trial),
        quality.calibration(trial, summary),
        knowledge.frequency(fitted, trial.plan.vocabulary),
        quality.folds(summary),
        quality.labels(summary),
        knowledge.priors(fitted),
        knowledge.means_and_spreads(fitted),
        knowledge.strongest(fitted),
        quality.mistakes(trial),
    )
    head = tag("head", _META, tag("title", f"Evaluation of {title}"), tag("style", style))
    body = tag("body", header, tag("div", figures, class_="figures"), cards, _footer(trial))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _footer(trial: Trial) -> Markup:
    defaults = Settings().values()
    given = {**trial.corpus.settings.values(), "vocabulary": trial.plan.vocabulary}
    changed = [
        f"{option_name(name)} {_as_typed(value)}"
        for name, value in given.items()
        if value != defaults.get(name)
    ]
    return tag(
        "footer",
        (tag("p", f"{file.name}: {file.description}") for file in trial.corpus.files),
        tag("p", f"streamfilter {__version__}, with {' '.join(changed) or 'default settings'}"),
    )


def _as_typed(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{label}={threshold}" for label, threshold in value.items())
    return ",".join(value) if isinstance(value, tuple) else str(value)
