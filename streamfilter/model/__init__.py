"""Counts in, probabilities out. Nothing here knows of Redis."""

from streamfilter.model.encoding import Encoded, encode, encode_rows
from streamfilter.model.naive_bayes import Change, Judgements, Model

__all__ = ["Change", "Encoded", "Judgements", "Model", "encode", "encode_rows"]
