"""Encoding models, one file per family."""
