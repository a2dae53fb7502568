from loopharness.cli.main import main

main()
