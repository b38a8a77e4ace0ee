from wirevet.cli.main import main

main()
