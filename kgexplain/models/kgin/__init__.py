"""KGIN (Wang et al., WWW 2021)."""
