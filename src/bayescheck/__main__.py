from bayescheck.cli import main

main()
