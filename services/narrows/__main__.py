from narrows.cli.main import main

main(prog_name="narrows")
