"""Regression solvers: plain functions on tensors."""
