from kgexplain.cli import main

main()
