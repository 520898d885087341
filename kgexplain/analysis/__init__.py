"""Many recommendations at once: audiences, segments, comparisons and exports."""
