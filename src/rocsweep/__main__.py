"""`python -m rocsweep`."""

from rocsweep.cli import main

if __name__ == "__main__":
    main()
