"""What every page runs in: the server, the address, the caches and the frame."""
