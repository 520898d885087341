"""From files and frames to rows of text, and from those to the columns that an import needs."""
