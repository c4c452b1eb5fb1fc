"""Plotly figures of a trace, and the viewer that shows them."""
