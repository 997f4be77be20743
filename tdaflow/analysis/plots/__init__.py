"""Plots, with matplotlib. Each returns a Figure that pyplot knows nothing of."""

from tdaflow.analysis.plots.alerts import plot_scores
from tdaflow.analysis.plots.choose import plot
from tdaflow.analysis.plots.curves import plot_curves, plot_image, plot_landscape
from tdaflow.analysis.plots.diagrams import plot_barcode, plot_diagram
from tdaflow.analysis.plots.maps import plot_map
from tdaflow.analysis.plots.matrices import plot_embedding, plot_matrix
from tdaflow.analysis.plots.page import html_report
from tdaflow.analysis.plots.timelines import plot_heatmap, plot_series

__all__ = [
    "html_report",
    "plot",
    "plot_barcode",
    "plot_curves",
    "plot_diagram",
    "plot_embedding",
    "plot_heatmap",
    "plot_image",
    "plot_landscape",
    "plot_map",
    "plot_matrix",
    "plot_scores",
    "plot_series",
]
