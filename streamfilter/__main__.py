"""`python -m streamfilter`, which is the same as the `streamfilter` command."""

from streamfilter.cli import main

main()
