"""The HTML report and its figures. They display result tables and run no statistical tests."""
