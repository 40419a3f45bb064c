from mfsim.cli import main

main()
