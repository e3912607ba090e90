from vitmem.cli import main

main()
