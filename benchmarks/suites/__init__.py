"""One module for each feature, with a generator `run(bench)` that yields `Result`s."""
