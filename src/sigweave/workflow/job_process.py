"""The fork server's first import: configures the process before the numerical libraries load."""

from sigweave.workflow.job import prepare_process

prepare_process()
