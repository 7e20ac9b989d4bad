"""Videos and plots. Their libraries are slow to import, so each module is imported when it is needed."""

VIDEO_SUFFIXES = (".mp4",)
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
