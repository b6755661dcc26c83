"""`python -m sigweave`."""

from sigweave.cli import main

if __name__ == "__main__":
    main()
