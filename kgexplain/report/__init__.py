"""One offline page on a run, for a reader who will not open the dashboard."""
