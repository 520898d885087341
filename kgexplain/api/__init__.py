"""The library's operations, which the dashboard and the command line share."""
