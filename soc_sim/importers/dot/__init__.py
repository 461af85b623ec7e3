"""Graphviz's DOT language, read and written."""
