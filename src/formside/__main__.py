from formside.cli import main

main(prog_name="formside")
