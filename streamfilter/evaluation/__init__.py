"""How well the model does on labelled files. Nothing here knows of Redis."""

from streamfilter.evaluation.corpus import Corpus, load_corpus
from streamfilter.evaluation.splits import Plan
from streamfilter.evaluation.summary import summarize
from streamfilter.evaluation.trial import Trial, run_trial

__all__ = ["Corpus", "Plan", "Trial", "load_corpus", "run_trial", "summarize"]
