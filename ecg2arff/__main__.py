"""python -m ecg2arff, for where the scripts folder is not on PATH."""

from ecg2arff_cli.main import main

if __name__ == "__main__":
    main()
