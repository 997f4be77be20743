"""Monitoring, hypothesis tests, kernel models and plots."""

from tdaflow.analysis.inference.bands import confidence_band, group_means
from tdaflow.analysis.inference.permutation import permutation_test
from tdaflow.analysis.models.pca import kernel_pca, nystrom
from tdaflow.analysis.models.projection import project
from tdaflow.analysis.models.ridge import kernel_ridge
from tdaflow.analysis.models.two_sample import mmd_test
from tdaflow.analysis.models.validation import cross_validate
from tdaflow.analysis.monitoring.alerts import monitor
from tdaflow.analysis.monitoring.baseline import learn_baseline
from tdaflow.analysis.monitoring.episodes import events
from tdaflow.analysis.plots.alerts import plot_scores
from tdaflow.analysis.plots.choose import plot
from tdaflow.analysis.plots.curves import plot_curves, plot_image, plot_landscape
from tdaflow.analysis.plots.diagrams import plot_barcode, plot_diagram
from tdaflow.analysis.plots.maps import plot_map
from tdaflow.analysis.plots.matrices import plot_embedding, plot_matrix
from tdaflow.analysis.plots.page import html_report
from tdaflow.analysis.plots.timelines import plot_heatmap, plot_series

__all__ = [
    "confidence_band",
    "cross_validate",
    "events",
    "group_means",
    "html_report",
    "kernel_pca",
    "kernel_ridge",
    "learn_baseline",
    "mmd_test",
    "monitor",
    "nystrom",
    "permutation_test",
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
    "project",
]
