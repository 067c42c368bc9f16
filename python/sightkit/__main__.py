from sightkit.cli import main

main()
