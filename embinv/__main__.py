from embinv.cli import main

main()
