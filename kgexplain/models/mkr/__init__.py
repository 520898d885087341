"""MKR (Wang et al., WWW 2019)."""
