"""Notebooks to pages, through papermill and Sphinx."""
