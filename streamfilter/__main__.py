from streamfilter.cli import main

main()
