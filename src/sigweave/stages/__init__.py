"""The analysis stages, as functions of labelled tables.

Each workflow rule calls the function of its own name, as a separate job; `sigweave.api` runs the
same code in one process. A function with several outputs returns them in a dict by output name,
and an output in a format of its own as a writer, which is a function of the output's path.
A parameter that is named as a config key, such as `starts` or `replicates`, takes that key's value.
"""
